"""Enqueue and execute calibration runs, from files or from responses in memory."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.jobs import start_job
from btd_site.core.models import Job, User
from itembank.calibration.base import EXPORT_FILE_NAMES, CalibrationOptions
from itembank.calibration.priors import PriorMode
from itembank.calibration.registry import build_calibrator
from itembank.formats.responses import serialization
from itembank.formats.responses.example import build_knox_cube_items, load_knox_cube_responses
from itembank.formats.responses.inspection import MAX_LISTED_CODES, ParseOptions
from itembank.formats.responses.marks import UnknownCodesError
from itembank.irt.graded.categories import MIN_CATEGORY_COUNT
from itembank.irt.responses import AdministrationDesign, Responses
from itembank.irt.stored_keys import from_stored, to_stored
from itembank.models import Bank, CalibrationRun
from itembank.models.runs import MATRIX, SCORES
from itembank.services import calibration_uploads, counted_responses
from itembank.services.item_store import load_records, store_records


def get_counted_sources(bank: Bank) -> set[str]:
    return set(bank.counted_sources.values_list("name", flat=True))


def validate_not_counted(bank: Bank, sources: Collection[str], prior_mode: str) -> None:
    if prior_mode == PriorMode.REFINE and not get_counted_sources(bank).isdisjoint(sources):
        raise counted_responses.build_counted_error()


@transaction.atomic
def start_calibration(
    user: User,
    bank: Bank,
    responses: Responses,
    title: str,
    prior_mode: PriorMode = PriorMode.REFINE,
    sources: Collection[str] = (),
) -> CalibrationRun:
    """Enqueue a run. `sources` identify the origin of `responses`, to prevent double counting."""
    _validate_shapes(responses)
    validate_not_counted(bank, sources, prior_mode)
    run = bank.runs.create(
        title=title[:255], author=user, prior_mode=prior_mode, sources=list(sources)
    )
    run.store_file(MATRIX, UserFile(MATRIX, serialization.pack_responses(responses)))
    _enqueue_job(user, run, "itembank.calibrate")
    return run


@transaction.atomic
def start_from_files(user: User, bank: Bank, files: Mapping[str, UserFile]) -> CalibrationRun:
    """Enqueue inspection of `files`, by role: "responses", and optionally "key" and "data_file"."""
    run = bank.runs.create(author=user, prior_mode=PriorMode.REFINE)
    add_files(user, run, files)
    return run


@transaction.atomic
def calibrate_files(
    user: User,
    bank: Bank,
    files: Mapping[str, UserFile],
    prior_mode: PriorMode,
    parse_options: ParseOptions,
) -> CalibrationRun:
    """Enqueue inspection and calibration of `files`, with `parse_options` known in advance."""
    title = files["responses"].name[:255]
    run = bank.runs.create(
        title=title, author=user, prior_mode=prior_mode, parse_options=to_stored(parse_options)
    )
    for role, file in files.items():
        run.store_file(role, file)
    _enqueue_job(user, run, "itembank.survey_and_calibrate")
    return run


@transaction.atomic
def add_files(user: User, run: CalibrationRun, files: Mapping[str, UserFile]) -> None:
    if "data_file" in files and "responses" not in files and not run.get_file("responses"):
        message = _("Upload the Winsteps control file again, together with its data file.")
        raise InputError(message, field="responses", code="missing_control_file")
    for role, file in files.items():
        run.store_file(role, file)
    if "responses" in files:
        run.title, run.sources = files["responses"].name[:255], []
    if "key" in files or not run.get_file("key"):
        run.bank_keys = None  # the job takes a new snapshot
    run.inspection, run.parse_options = {}, {}
    _enqueue_job(user, run, "itembank.survey_responses")


@transaction.atomic
def restart_calibration(
    user: User, run: CalibrationRun, prior_mode: PriorMode, parse_options: ParseOptions | None
) -> None:
    """Enqueue `run` again, with the bank's current keys and parameters."""
    run.prior_mode = prior_mode
    if parse_options:
        run.parse_options = to_stored(parse_options)
    _enqueue_job(user, run, "itembank.calibrate")


@transaction.atomic
def start_example(user: User) -> CalibrationRun:
    """Return the Knox Cube run, creating it and its bank if they do not exist."""
    name, title = _("Knox Cube Test (example)"), _("35 children's responses")
    description = _(
        "A child watches four cubes being tapped, and repeats the order. The responses of 35 "
        "children are from Wright and Stone, Best Test Design (1979)."
    )
    bank = user.workspace.banks.filter(example_key="knox-cube").last()
    if bank is None:
        bank = user.workspace.banks.create(
            example_key="knox-cube", name=name, description=description
        )
        store_records(bank, build_knox_cube_items(), user, "")
    file = load_knox_cube_responses()
    digest = hashlib.sha256(file.data).hexdigest()  # as `anonymize_run` adds it to `sources`
    for earlier_run in bank.runs.only("sources", "bank"):
        if digest in earlier_run.sources or earlier_run.get_file("responses") == file:
            return earlier_run
    run = bank.runs.create(title=title, author=user, prior_mode=PriorMode.REFINE)
    run.store_file("responses", file)
    upload = calibration_uploads.load_upload(run, load_records(bank.items.all()))
    run.inspection = to_stored(upload.inspect_file())
    _enqueue_job(user, run, "itembank.calibrate")
    return run


def inspect_upload(job: Job, run_id: int) -> str:
    run = _get_run(job, run_id)
    with _save_outcome(job, run) as outcome:
        job.report_progress(0.2, _("Reading the file…"))
        records = load_records(run.bank.items.all())
        if run.bank_keys is None:
            run.bank_keys = calibration_uploads.get_bank_keys(records)
            run.save(update_fields=["bank_keys"])
        upload = calibration_uploads.load_upload(run, records)
        outcome["inspection"] = to_stored(upload.inspect_file())
    return run.get_absolute_url()


def inspect_and_calibrate(job: Job, run_id: int) -> str:
    url = inspect_upload(job, run_id)
    return url if _get_run(job, run_id).error_message else execute_calibration(job, run_id)


def execute_calibration(job: Job, run_id: int) -> str:
    run = _get_run(job, run_id)
    bank, exports = run.bank, dict[str, UserFile]()
    if run.respondent_count is not None:  # its worker died after saving the result
        return run.get_absolute_url()
    with _save_outcome(job, run, exports) as outcome:
        job.report_progress(0.05, _("Reading the responses…"))
        basis = dict(bank.items.values_list("code", "parameters"))
        versions = dict(bank.items.values_list("code", "version"))
        records = load_records(bank.items.all())
        if matrix := run.get_file(MATRIX):
            responses, keys = serialization.unpack_responses(matrix.data), {}
        else:
            upload = calibration_uploads.load_upload(run, records)
            responses = upload.build_responses(from_stored(ParseOptions, run.parse_options))
            keys = {code: item.answers for code, item in upload.key.items() if code not in basis}
        sources = sorted({*run.sources, serialization.compute_fingerprint(responses)})
        validate_not_counted(bank, sources, run.prior_mode)
        scores_file, exclusion_note = counted_responses.build_scores_file(responses), ""
        if run.prior_mode == PriorMode.REFINE:
            calibration_uploads.backfill_counted_scores(bank, records)
            responses, exclusion_note = counted_responses.exclude_counted_responses(bank, responses)
        job.report_progress(0.2, _("Estimating the difficulties…"))
        options = CalibrationOptions(
            scale=bank.scale,
            title=bank.name,
            prior_mode=PriorMode(run.prior_mode),
            link=bank.link or run.options.get("link"),
            method=run.options.get("method"),
            min_category_count=MIN_CATEGORY_COUNT if run.options.get("merge_thin") else 1,
            report_progress=partial(job.report_progress, message=_("Checking each item…")),
        )
        try:
            result = build_calibrator(bank.model).calibrate_items(responses, records, options)
        except InputError as error:  # the remaining responses may be too few
            message = f"{exclusion_note}\n{error}".lstrip()
            raise InputError(message, error.field, code=error.code) from None
        for role, export in result.exporters.items():
            exports[role] = UserFile(EXPORT_FILE_NAMES[role], export())
        exports[SCORES] = scores_file
        versions = {code: versions[code] for code in responses.items if code in versions}
        outcome["result"] = to_stored(result) | {"new_keys": keys, "versions": versions}
        outcome["respondent_count"] = int((responses.item_scores >= 0).any(axis=1).sum())
        outcome["basis"] = {code: basis[code] for code in responses.items if code in basis}
        outcome["sources"] = sources
    return run.get_absolute_url()


def _enqueue_job(user: User, run: CalibrationRun, kind: str) -> None:
    if CalibrationRun.objects.select_for_update().get(pk=run.pk).adopted:
        raise InputError(_("This calibration is in use. Undo it first."), code="run_adopted")
    title = _("Calibrating “{bank}”").format(bank=run.bank)
    run.job = start_job(user, title, kind, {"run_id": run.pk})
    run.respondent_count, run.result, run.error_message, run.error_field = None, {}, "", ""
    run.save()


def _get_run(job: Job, run_id: int) -> CalibrationRun:
    run = CalibrationRun.objects.select_related("bank").filter(pk=run_id, job=job).first()
    if run is None:
        raise InputError(_("This calibration was deleted or restarted."), code="run_superseded")
    return run


@contextmanager
def _save_outcome(
    job: Job, run: CalibrationRun, exports: Mapping[str, UserFile] | None = None
) -> Iterator[dict[str, object]]:
    """Save to `run` the fields that the block sets, or the InputError that it raises."""
    outcome: dict[str, object] = {}
    try:
        yield outcome
    except InputError as error:
        outcome = {"error_message": str(error), "error_field": error.field or ""}
        if isinstance(error, UnknownCodesError):
            codes = list((dict(run.inspection["codes"]) | dict(error.counts)).items())
            outcome["inspection"] = {**run.inspection, "codes": codes[:MAX_LISTED_CODES]}
    with transaction.atomic():  # the exports are of this result, and of no other job's
        if CalibrationRun.objects.filter(pk=run.pk, job=job, adopted=None).update(**outcome):
            for role, file in (exports or {}).items():
                run.store_file(role, file)


def _validate_shapes(responses: Responses) -> None:
    scores, starts = responses.item_scores, responses.starts
    shape = (len(responses.persons), len(responses.items))
    if scores.shape != shape or not scores.size:
        message = _("Expected scores for {} pupils and {} items, neither 0; got shape {}.")
        raise InputError(message.format(*shape, scores.shape), "item_scores", code="shape_mismatch")
    code, repeats = Counter(responses.items).most_common(1)[0]
    if repeats > 1:
        message = _("Item “{code}” is listed {count} times. List each item once.")
        raise InputError(message.format(code=code, count=repeats), "items", code="duplicate_item")
    if responses.design is AdministrationDesign.SELF_TAILORED and (
        starts is None or np.shape(starts) != shape[:1] or min(starts) < 0 or max(starts) > shape[1]
    ):
        message = _("Self-tailored responses need each pupil's first item, from 1 to {}.")
        raise InputError(message.format(shape[1]), "starts", code="invalid_starts")
