"""A worker that dies after a job's commit, but before marking it done, leaves it to run again."""

import pytest
from django.apps import apps
from django.db import connection

from btd_site.core.files import UserFile
from btd_site.core.jobs import load_tasks, start_job
from btd_site.core.models import Job, StoredFile
from design.services import drafts
from itembank.models import CalibrationRun
from scoring.onscreen import administration
from scoring.services import rescoring, uploads
from tests.support.school import create_school


def prepare_calibration(school):
    CalibrationRun.objects.filter(pk=school.run.pk).update(respondent_count=None, inspection={})
    return {"run_id": school.run.pk}


def prepare_preview(school):
    school.upload.preview = {}
    school.upload.save()
    return {"upload_id": school.upload.pk}


def prepare_issue(school):
    fingerprint = drafts.compute_fingerprint(drafts.build_proposals(school.design))
    return {"design_id": school.design.pk, "seen": fingerprint}


def prepare_upload(school):
    file = UserFile("returns.csv", b"name,score\nAnn,4\nBo,5")
    return {
        "sitting_id": school.sitting.pk,
        "file_id": StoredFile.store_file(school.owner, file).pk,
        "stamp": uploads.preview_upload(school.sitting, file).fingerprint,
        "add_unknown": True,
        "chosen": [],
    }


def prepare_edition(school):
    corrected = rescoring.build_key_edition(school.booklet, 4, "B")
    fields = rescoring.serialize_edition(corrected)
    return {"booklet_id": school.booklet.pk, "fields": fields, "mend_bank": True}


def prepare_collection(school):
    administration.close_test(school.owner, school.attempt.test)
    return {"test_id": school.attempt.test_id}


ARGUMENT_FACTORIES = {
    "core.send_password_link": lambda s: {},
    "design.issue_booklets": prepare_issue,
    "itembank.survey_responses": prepare_calibration,
    "itembank.calibrate": prepare_calibration,
    "itembank.survey_and_calibrate": prepare_calibration,
    "itembank.preview_upload": prepare_preview,
    "itembank.import_upload": prepare_preview,
    "itembank.import_linked_items": lambda s: {"bank_id": s.spare_bank.pk, "other_id": s.bank.pk},
    "itembank.delete_bank": lambda s: {"bank_id": s.spare_bank.pk},
    "itembank.delete_items": lambda s: {"bank_id": s.bank.pk, "ids": [s.spare_item.pk]},
    "itembank.export_bank": lambda s: {"bank_id": s.bank.pk, "format_name": "csv", "unit": "logit"},
    "scoring.save_upload": prepare_upload,
    "scoring.adopt_edition": prepare_edition,
    "scoring.collect_test": prepare_collection,
    "scoring.purge_database_files": lambda s: {},
    "scoring.print_report": lambda s: {
        "kind": "class", "paper": "a4", "sitting_id": s.sitting.pk, "other_id": 0
    },
    "scoring.print_answer_sheets": lambda s: {
        "sitting_id": s.sitting.pk, "site": "http://localhost", "paper": "a4", "large_print": False
    },
}  # fmt: skip
KINDS = sorted(kind for kind in load_tasks() if not kind.startswith("sample."))
READ_ONLY_KINDS = {"core.send_password_link", "scoring.purge_database_files"}


def dump_rows():
    """Return all rows by model, except jobs, stored files and modification markers."""
    return {
        model.__name__: [
            {name: value for name, value in row.items() if name not in ("cache_version", "updated")}
            for row in model.objects.order_by("pk").values()
        ]
        for model in apps.get_models(include_auto_created=True)
        if model not in (Job, StoredFile)
    }


PURGE_MARKS = [  # VACUUM cannot run inside a transaction
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite files are purged"),
]


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=PURGE_MARKS if "purge" in kind else []) for kind in KINDS]
)
def test_repeated_job_is_idempotent(kind, run_jobs, settings):
    settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
    school = create_school("Ours")
    job = start_job(school.owner, "Work", kind, ARGUMENT_FACTORIES[kind](school))
    CalibrationRun.objects.filter(pk=school.run.pk).update(job=job)
    states = [(dump_rows(), StoredFile.objects.count())]
    for _attempt in range(2):
        Job.objects.filter(pk=job.pk).update(state="running", heartbeat="2000-01-01 00:00Z")
        run_jobs()
        job.refresh_from_db()
        assert job.state == "done", job.message
        states.append((dump_rows(), StoredFile.objects.count()))
    before, once, twice = states
    assert (once == before) == (kind in READ_ONLY_KINDS)
    assert twice[0] == once[0]
