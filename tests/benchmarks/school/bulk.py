"""Imports, exports and other long operations, timed at two input sizes in the ratio 10 to 1.

Each `prepare_*` function does untimed setup, and returns the callable to time (requests and jobs).
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.models import Job
from design.models import BookletItem
from itembank.formats.registry import EXPORT_FORMATS, write_bank
from itembank.forms.imports import ImportOptionsForm
from itembank.irt.scale import Unit
from itembank.models import Bank, CalibrationRun, Upload
from itembank.records import BankContents, Kind
from itembank.services.bulk_edits import BulkAction, delete_items, edit_items
from scoring.models import Return, Sitting
from scoring.services.rescoring import adopt_edition, build_key_edition
from scoring.services.uploads import preview_upload
from tests.benchmarks import files
from tests.benchmarks.measuring import time_call, time_command
from tests.benchmarks.rows import MAX_LINEAR_RATIO, BenchmarkRow, check_memory
from tests.benchmarks.school.database import (
    ITEMS,
    LARGE,
    SMALL,
    YEAR_GROUP,
    build_records,
    call_in_both_schools,
    copy_school,
    run_jobs,
)
from tests.support import simulated_responses as simulated

# The items to import in each format. Quizzes read more slowly, and a run has ten minutes.
ITEM_COUNTS = {
    "csv": 20_000,
    "xlsx": 20_000,
    "bank": 20_000,
    "moodle": 5000,
    "gift": 5000,
    "qti": 5000,
}


def time_scaling(name):
    for label, prepare in BENCHMARKS[name].items():
        small, large = call_in_both_schools(_run_in_school, prepare)
        yield _build_scaling_row(label, small, large)


def _build_scaling_row(label, small, large):
    check = check_memory(large)
    return BenchmarkRow(label, large, "with a tenth", small, None, MAX_LINEAR_RATIO, check)


def _run_in_school(school, prepare):
    user, client = school.sign_in()
    client.get("/")
    run_operation = prepare(school, user, client)
    return time_call(lambda: run_operation() and None)


def _follow_job(client, response):
    """Run the queued jobs if `response` is a redirect, and return the final response."""
    if response.status_code == 302:
        run_jobs()
        latest_job = Job.objects.latest("pk")
        url = (
            latest_job.result_url if response.url == latest_job.get_absolute_url() else response.url
        )
        response = client.get(url, follow=True)
    assert response.status_code == 200, response.content[:300]
    return response


def _post_form(client, name, ids=(), /, **values):
    return _follow_job(client, client.post(reverse(name, args=ids), values))


def _prepare_json_post(client, route, body):
    text = json.dumps(body)
    return lambda: _follow_job(client, client.post(f"/api/{route}/", text, "application/json"))


def prepare_import(name, school, user, client):
    item_count = ITEM_COUNTS[name] * school.scale // LARGE
    data = write_bank(BankContents(tuple(build_records(item_count))), name, Unit.LOGIT).data
    file = SimpleUploadedFile(f"new{EXPORT_FORMATS[name]}", data)

    def run_operation():
        _post_form(client, "bank-import-new", file=file)
        upload = Upload.objects.get()
        values = {field.name: field.value() or "" for field in ImportOptionsForm(upload, None)}
        _post_form(client, "bank-upload", [upload.pk], confirm="", **values)
        # Quiz formats omit some kinds of item.
        assert Bank.objects.latest("pk").items.count() > 0.9 * item_count

    return run_operation


def prepare_export(name, school, user, client):
    return partial(_post_form, client, "bank-export", [school.ids["bank_id"]], format=name)


def prepare_tagging(school, user, client):
    bank = Bank.objects.get(pk=school.ids["bank_id"])
    ids = list(bank.items.values_list("pk", flat=True))
    return partial(edit_items, user, bank, ids, BulkAction.ADD_TAG, "all")


def prepare_deletion(school, user, client):
    bank = Bank.objects.get(pk=school.ids["bank_id"])
    unused = bank.items.exclude(pk__in=BookletItem.objects.values("version__item"))
    ids = list(unused.values_list("pk", flat=True)[: ITEMS * school.scale // 2])
    return partial(delete_items, user, bank, ids)


def prepare_calibration(school, user, client):
    scores, _ = simulated.simulate_complete(np.random.default_rng(1), 10_000 * school.scale, 100)
    # In parts, so that writing the file does not determine the peak RSS.
    parts = [
        simulated.format_csv(part).replace("P", f"P{n}-")
        for n, part in enumerate(np.split(scores, 10))
    ]
    text = parts[0] + "".join(part.partition("\n")[2] for part in parts[1:])
    bank = user.workspace.banks.create(name="New")
    body = {"bank": bank.pk, "responses": SimpleUploadedFile("responses.csv", text.encode())}

    def run_operation():
        started = client.post("/api/calibrations/", body).json()
        run_jobs()
        run = CalibrationRun.objects.get(pk=started["id"])
        assert run.respondent_count == len(scores), run.error_message
        _follow_job(client, client.get(run.get_absolute_url()))

    return run_operation


def prepare_upload(school, user, client):
    sitting = _create_empty_sitting(school)
    names = sitting.get_roster().values_list("name", flat=True)
    rows = "".join(f"{name},2,26,{n % 26}\n" for n, name in enumerate(names))
    data = f"name,easiest,hardest,score\n{rows}".encode()
    fingerprint = preview_upload(sitting, UserFile("returns.csv", data)).fingerprint

    def run_operation():
        file = SimpleUploadedFile("returns.csv", data)
        preview = _post_form(client, "sitting-upload", [sitting.pk], file=file)
        _follow_job(client, client.post(preview.request["PATH_INFO"], {"fingerprint": fingerprint}))
        assert sitting.returns.count() == len(names)

    return run_operation


def prepare_returns_post(school, user, client):
    sitting = _create_empty_sitting(school)
    rows = [
        {"pupil": pupil, "easiest": 2, "hardest": 26, "score": pupil % 26}
        for pupil in sitting.get_roster().values_list("pk", flat=True)
    ]
    return _prepare_json_post(client, "returns", {"sitting": sitting.pk, "returns": rows})


def _create_empty_sitting(school):
    source = Sitting.objects.get(pk=school.large_sitting_id)
    return source.school_class.sittings.create(booklet=source.booklet)


def prepare_triples_post(school, user, client):
    returns = np.column_stack(files.simulate_triples(10_000 * school.scale)).tolist()
    body = {"unit": "logit", "difficulties": files.BOOKLET.tolist(), "returns": returns}
    return _prepare_json_post(client, "score", body)


def prepare_rescoring(school, user, client):
    booklet = Sitting.objects.get(pk=school.large_sitting_id).booklet
    open_entries = booklet.entries.filter(version__choices=[]).exclude(
        version__kind=Kind.TRUE_FALSE
    )
    return partial(
        adopt_edition, user, build_key_edition(booklet, open_entries.first().position, "999")
    )


def prepare_measures_export(layout, school, user, client):
    url = reverse("sitting-export", args=[school.large_sitting_id], query={"format": layout})
    return lambda: _follow_job(client, client.get(url)).getvalue()


def prepare_report(kind, pupil_count, school, user, client):
    returns = Return.objects.filter(sitting=school.large_sitting_id)
    returns.exclude(pk__in=returns.values("pk")[: pupil_count * school.scale]).delete()

    def run_operation():
        response = _post_form(client, "sitting-report", [school.large_sitting_id], print=kind)
        assert response["Content-Type"] == "application/pdf"

    return run_operation


BENCHMARKS = {
    "import": {
        f"import {item_count:,} items: {name}": partial(prepare_import, name)
        for name, item_count in ITEM_COUNTS.items()
    },
    "export": {
        f"export 20,000 items: {name}": partial(prepare_export, name) for name in ITEM_COUNTS
    },
    "edit": {"tag 20,000 items": prepare_tagging, "delete 10,000 items": prepare_deletion},
    "calibrate": {"calibrate 100,000 × 100: upload to report": prepare_calibration},
    "returns": {
        "upload 5,000 returns": prepare_upload,
        "POST 5,000 returns to /api/returns/": prepare_returns_post,
        "POST 100,000 triples to /api/score/": prepare_triples_post,
        "rescore after correcting a key": prepare_rescoring,
        "export 5,000 measures: csv": partial(prepare_measures_export, "csv"),
        "export 5,000 measures: xlsx": partial(prepare_measures_export, "xlsx"),
    },
    "pdf": {
        "class report of 5,000, to PDF": partial(prepare_report, "class", YEAR_GROUP),
        "500 pupils' pages, to PDF": partial(prepare_report, "pupils", 50),
        "5,000 pupils' pages without questions": partial(
            prepare_report, "pupils-no-wording", YEAR_GROUP
        ),
    },
}


def time_backups():
    costs = {"backup": [], "restore": []}
    for scale in (SMALL, LARGE):
        with tempfile.TemporaryDirectory(dir=files.get_directory()) as directory:
            copy_school(scale, data := str(Path(directory, "data")))
            for command, command_costs in costs.items():
                arguments = (command, Path(directory, "backup.zip"), "--replace")
                command_costs.append(
                    time_command(*files.BTD, *arguments, repeats=1, BTD_DATA_DIR=data)
                )
    for command, (small, large) in costs.items():
        label = f"btd {command}, 200,000 returns"
        yield _build_scaling_row(label, small, large)
