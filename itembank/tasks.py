from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.jobs import TaskResult, register_task
from btd_site.core.models import Job, StoredFile
from itembank.irt.scale import Unit
from itembank.models import Bank
from itembank.services import bank_linking, banks, bulk_edits, calibration_runs, exports, uploads


@register_task("itembank.preview_upload")
def preview_upload(job: Job) -> TaskResult:
    return TaskResult(uploads.preview_upload(job.arguments["upload_id"], job.report_progress))


@register_task("itembank.import_upload")
def import_upload(job: Job) -> TaskResult:
    return TaskResult(uploads.import_upload(job.arguments["upload_id"], job.report_progress))


@register_task("itembank.export_bank")
def export_bank(job: Job) -> TaskResult:
    """If the format omits any content, the result is a page that lists the omissions."""
    if not job.user.can_edit_banks:  # the role changed while the job was queued
        message = _("Only designers and owners can export a bank.")
        raise InputError(message, code="permission_denied")
    if not (bank := _find_bank(job)):
        raise InputError(_("The bank has been deleted."), code="deleted")
    job.report_progress(0, _("Writing the file…"))
    unit = Unit(job.arguments["unit"])
    file, omissions = exports.export_bank(bank, job.arguments["format_name"], unit)
    stored_file = StoredFile.store_file(job.user, file, designers_only=True)
    if not omissions:
        return TaskResult(stored_file.get_absolute_url())
    notes_file = UserFile("left-out.txt", "\n".join(omissions).encode())
    notes = StoredFile.store_file(job.user, notes_file, designers_only=True)
    return TaskResult(reverse("bank-exported", args=[bank.pk, stored_file.pk, notes.pk]))


@register_task("itembank.delete_bank")
def delete_bank(job: Job) -> TaskResult:
    if not (bank := _find_bank(job)):
        return TaskResult(reverse("banks"))
    banks.delete_bank(job.user, bank)
    return TaskResult(reverse("banks"), _("“{bank}” is deleted.").format(bank=bank))


@register_task("itembank.delete_items")
def delete_items(job: Job) -> TaskResult:
    bank = _find_bank(job)
    message = bulk_edits.delete_items(job.user, bank, job.arguments["ids"]) if bank else ""
    return TaskResult(reverse("bank", args=[job.arguments["bank_id"]]), message)


@register_task("itembank.import_linked_items")
def import_linked_items(job: Job) -> TaskResult:
    bank, source_bank = _find_bank(job), _find_bank(job, "other_id")
    if not (bank and source_bank):
        raise InputError(_("One of the banks has been deleted."), code="deleted")
    bank_linking.import_linked_items(job.user, bank, source_bank)
    return TaskResult(bank.get_absolute_url())


@register_task("itembank.survey_responses")
def inspect_responses(job: Job) -> TaskResult:
    return TaskResult(calibration_runs.inspect_upload(job, job.arguments["run_id"]))


@register_task("itembank.calibrate")
def calibrate_items(job: Job) -> TaskResult:
    return TaskResult(calibration_runs.execute_calibration(job, job.arguments["run_id"]))


@register_task("itembank.survey_and_calibrate")
def inspect_and_calibrate(job: Job) -> TaskResult:
    return TaskResult(calibration_runs.inspect_and_calibrate(job, job.arguments["run_id"]))


def _find_bank(job: Job, argument_key: str = "bank_id") -> Bank | None:
    return Bank.filter_visible(job.user).filter(pk=job.arguments[argument_key]).first()
