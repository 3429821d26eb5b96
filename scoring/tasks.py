from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.jobs import TaskResult, register_periodic_task, register_task
from btd_site.core.models import Job, StoredFile
from design.models import Booklet
from design.printing.printable import Layout, PaperSize
from scoring.models import ScreenTest, Sitting
from scoring.onscreen import administration
from scoring.reports import printing
from scoring.services import answer_sheets, disk_erasure, rescoring, uploads

register_periodic_task(administration.submit_all_expired_attempts)


@register_task("scoring.collect_test")
def collect_test(job: Job) -> TaskResult:
    test = ScreenTest.filter_visible(job.user).get(pk=job.arguments["test_id"])
    administration.submit_expired_attempts(test, limit=None)
    return TaskResult(reverse("sitting-screen", args=[test.sitting_id]))


@register_task("scoring.save_upload")
def save_upload(job: Job) -> TaskResult:
    """Deleting the stored file marks the upload as saved, so a repeated job does nothing."""
    arguments, message = job.arguments, ""
    sitting = Sitting.filter_visible(job.user).get(pk=arguments["sitting_id"])
    if stored_file := StoredFile.filter_visible(job.user).filter(pk=arguments["file_id"]).first():
        upload = uploads.preview_upload(sitting, stored_file.file)
        uploads.require_unchanged(upload, arguments["stamp"])
        with transaction.atomic():
            if stored_file.delete()[0]:  # first, so that a concurrent job blocks here
                add_unknown, matches = arguments["add_unknown"], dict(arguments["chosen"])
                return_count = uploads.save_upload(job.user, sitting, upload, add_unknown, matches)
                message = _("Returns saved: {}.").format(return_count)
    return TaskResult(sitting.get_absolute_url(), message)


@register_task("scoring.adopt_edition")
def adopt_edition(job: Job) -> TaskResult:
    booklet = Booklet.filter_visible_with_pools(job.user).get(pk=job.arguments["booklet_id"])
    url, fields = reverse("booklet-editions", args=[booklet.pk]), job.arguments["fields"]
    existing = booklet.editions.filter(number=fields["number"]).first()
    if existing and rescoring.serialize_edition(existing) == fields:
        return TaskResult(url)
    edition = rescoring.deserialize_edition(booklet, fields)
    return_count = rescoring.adopt_edition(job.user, edition, job.arguments["mend_bank"])
    message = _("Edition {number} now scores this booklet. Returns rescored: {count}.")
    return TaskResult(url, message.format(number=edition.number, count=return_count))


@register_task("scoring.print_answer_sheets")
def print_answer_sheets(job: Job) -> TaskResult:
    arguments = job.arguments
    sitting = Sitting.filter_visible(job.user).get(pk=arguments["sitting_id"])
    layout = Layout(PaperSize(arguments["paper"]), large_print=arguments["large_print"])
    file = answer_sheets.render_named_sheets(job.user, sitting, arguments["site"], layout)
    return TaskResult(file=file)


@register_task("scoring.print_report")
def print_report(job: Job) -> TaskResult:
    request, message = printing.deserialize_print_request(job.arguments), _("Laying out the pages…")
    file = printing.render_print_request(
        job.user, request, lambda progress: job.report_progress(progress, message)
    )
    return TaskResult(file=file)


@register_task("scoring.purge_database_files")
def purge_database_files(job: Job) -> TaskResult:
    disk_erasure.compact_database(disk_erasure.MAX_CHECKPOINT_ATTEMPTS)
    return TaskResult(reverse("home"))
