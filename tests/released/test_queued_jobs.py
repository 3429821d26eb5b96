"""Every kind of job that 0.1.0 could queue still runs after the upgrade."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

DATABASE = Path(__file__).parent / "0.1.0" / "btd.sqlite3.xz"
EDITION_COLUMNS = ("number", "reason", "difficulties", "graded", "link", "keys", "provisional")
RETURNS_CSV = b"name,score\nAnn,4\nBo,5"

# The confirmation tokens depend on the database's contents, so they are computed after migrating.
RUN_JOBS = """
import json
from django.test import override_settings
from btd_site.core.jobs import run_next_job
from design.services import drafts
from scoring.services.uploads import preview_upload

mailers = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
for job in Job.objects.order_by("pk"):
    arguments = job.arguments
    if "run_id" in arguments:
        CalibrationRun.objects.filter(pk=1).update(job=job, respondent_count=None)
    if "seen" in arguments:
        arguments["seen"] = drafts.compute_fingerprint(drafts.build_proposals(Design.objects.get()))
    if "stamp" in arguments:
        file = StoredFile.objects.get(pk=arguments["file_id"]).file
        arguments["stamp"] = preview_upload(Sitting.objects.get(pk=1), file).fingerprint
    job.save()
    with override_settings(MAILERS=mailers):
        run_next_job()
print(json.dumps({job.title: job.message if job.state == "failed" else job.state
                  for job in Job.objects.all()}))
print(Edition.objects.get(booklet=1, number=2).reason)
"""


def build_jobs(database):
    """Return 0.1.0's arguments by import path, in an order in which all the jobs can succeed."""
    query = f"SELECT {', '.join(EDITION_COLUMNS)} FROM design_edition WHERE booklet_id = 1"
    fields = dict(zip(EDITION_COLUMNS, database.execute(query).fetchone(), strict=True))
    fields |= {name: json.loads(fields[name]) for name in ("difficulties", "graded", "keys")}
    fields |= {"number": 2, "reason": "Queued by 0.1.0", "provisional": False}
    file_id = database.execute(
        "INSERT INTO core_storedfile (name, data, created, user_id, workspace_id)"
        " VALUES ('returns.csv', ?, datetime(), 1, 1)",
        [RETURNS_CSV],
    ).lastrowid
    (item_id,) = database.execute("SELECT max(id) FROM itembank_item WHERE bank_id = 2").fetchone()
    return {
        "btd_site.core.accounts.mail_password_link": {},
        "design.drafts.issue_as_job": {"design_id": 1, "seen": ""},
        "itembank.calibrating.runs.surveying": {"run_id": 1},
        "itembank.calibrating.runs.calibrating": {"run_id": 1},
        "itembank.calibrating.runs.surveying_and_calibrating": {"run_id": 1},
        "itembank.calibrating.linking.bringing_in": {"bank_id": 2, "other_id": 1},
        "itembank.uploading.preview_upload": {"upload_id": 1},
        "itembank.uploading.import_upload": {"upload_id": 1},
        "itembank.views.exports.export_job": {"bank_id": 1, "format_name": "csv", "unit": "logit"},
        "itembank.authoring.bulk.delete_items_later": {"bank_id": 2, "ids": [item_id]},
        "itembank.authoring.banks.delete_bank_later": {"bank_id": 2},
        "scoring.uploads.upload_job": {
            "sitting_id": 1, "file_id": file_id, "stamp": "", "add_unknown": True, "chosen": []
        },
        "scoring.editions.adoption_job": {"booklet_id": 1, "fields": fields, "mend_bank": False},
        "scoring.onscreen.running.collecting_job": {"test_id": 1},
        "scoring.named_sheets.named_sheets_job": {
            "sitting_id": 1, "site": "http://localhost", "paper": "a4", "large_print": False
        },
        "scoring.reports.printing.printing_job": {
            "kind": "class", "sitting_id": 1, "paper": "a4", "other_id": 0
        },
    }  # fmt: skip


def test_jobs_queued_by_0_1_0_run_after_migration(make_site):
    site = make_site(postgresql=False)
    site.data_directory.mkdir()
    path = site.data_directory / "btd.sqlite3"
    path.write_bytes(lzma.decompress(DATABASE.read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        jobs = build_jobs(database)
        database.execute("UPDATE itembank_calibrationrun SET job_id = NULL")
        database.execute("DELETE FROM core_job")
        database.executemany(
            "INSERT INTO core_job (title, function, arguments, state, attempts, progress, message,"
            " result_url, created, user_id, workspace_id)"
            " VALUES (?, ?, ?, 'waiting', 0, 0, '', '', datetime(), 1, 1)",
            [(name, name, json.dumps(arguments)) for name, arguments in jobs.items()],
        )
    site.start_server("--no-worker").kill_group()
    states, edition_reason = site.run_python(RUN_JOBS).splitlines()
    assert len(jobs) == 16
    assert json.loads(states) == dict.fromkeys(jobs, "done")
    assert edition_reason == "Queued by 0.1.0"
