import json
import re

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from btd_site.core.files import UserFile
from btd_site.core.jobs import start_job
from btd_site.core.models import AuditLogEntry, Job, StoredFile, User
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_xlsx
from itembank.models import Upload
from itembank.services.uploads import confirm_upload, start_upload
from scoring.analysis.observations import Observation
from scoring.models import Pupil
from scoring.services.classes import remove_pupil
from scoring.services.returns import save_return

NAME = "Findable-Name"


@pytest.fixture
def pupil(sitting, owner):
    """With a corrected return."""
    Pupil.objects.filter(code="03").update(name=NAME, email=f"{NAME}@example.org")
    pupil = Pupil.objects.get(name=NAME)
    save_return(
        sitting, pupil, Observation.from_item_scores(5, [1, 1, 0], answers=["7", "8", "9"]), owner
    )
    return pupil


def find_tables_containing_name():
    return {
        model.__name__
        for model in apps.get_models(include_auto_created=True)
        if NAME
        in str(
            [list(map(_convert_memoryview, row)) for row in model._default_manager.values_list()]
        )
    }


def _convert_memoryview(value):
    return bytes(value) if isinstance(value, memoryview) else value


def post_erasure(client, pupil):
    return client.post(reverse("pupil-erase", args=[pupil.pk]))


def test_the_export_is_the_whole_record_of_one_pupil(
    authenticated_client, pupil, make_sitting, booklet
):
    make_sitting(booklet, [], month=4).absent.add(pupil)
    response = authenticated_client.get(reverse("pupil-export", args=[pupil.pk]))
    record = json.loads(response.getvalue())
    assert (record["name"], record["id"], record["classes"]) == (NAME, "03", ["7B"])
    assert [row["answers"] for row in record["returns"]] == [["7", "8", "9"]]
    assert [(row["score"], row["fate"]) for row in record["former_returns"]] == [(12, "corrected")]
    assert [row["date"] for row in record["absences"]] == ["2026-04-15"]
    assert " ".join(record["returns"][0]) == (
        "date class bank booklet booklet_code easiest hardest score start item_scores answers "
        "trial_scores trial_answers positions pool_id adaptive_items measure standard_error unit "
        "origin extreme_score provisional mark_again estimator edition revision saved"
    )
    assert record["former_returns"][0]["extreme_score"] == "no"
    assert "Pupil 0" not in str(record)
    assert NAME not in response["Content-Disposition"]


def test_erasing_leaves_no_trace_in_any_table(
    authenticated_client, owner, colleague_client, pupil, sitting
):
    sitting.school_class.teachers.add(colleague_client.user)
    StoredFile.store_file(colleague_client.user, UserFile("class.csv", f"name\n{NAME}".encode()))
    failed = start_job(owner, "Reading", "scoring.print_report")
    Job.objects.filter(pk=failed.pk).update(state="failed", message=f"Row 3: {NAME}")
    waiting = start_job(
        colleague_client.user, f"{NAME}.csv", "scoring.print_report", {"matches": [NAME]}
    )
    assert find_tables_containing_name() == {"Pupil", "StoredFile", "Job"}
    assert (
        "cannot be undone" in authenticated_client.get(reverse("pupil-erase", args=[pupil.pk])).text
    )
    assert Pupil.objects.filter(pk=pupil.pk).exists()

    post_erasure(authenticated_client, pupil)
    assert find_tables_containing_name() == set()
    assert (sitting.returns.count(), sitting.return_revisions.count()) == (9, 0)
    assert "Start it again" in colleague_client.get(waiting.get_absolute_url()).text
    assert AuditLogEntry.objects.filter(text__contains="Erased").count() == 1


@pytest.mark.parametrize(
    "upload",
    [
        "person,Q1\nZoë Ann Example,1".encode("utf-16"),
        'person,Q1\n"EXAMPLE, ZOË ANN",1'.encode(),
        b"person,Q1\nZoe Example,1",
        encode_xlsx({"Sheet": [["first", "last", "Q1"], ["Zoë", "Example", 1]]}),
        f"email,Q1\n{NAME}@example.org,1".encode(),
        b"Q1,id\n1,07\n0,03",
        encode_xlsx({"Sheet": [["pupil", "Q1"], [3, 1], [12, 0]]}),
    ],
    ids=["text", "surname first", "no accent", "two cells", "email", "id", "id without its zero"],
)
def test_erasing_redacts_only_the_uploads_that_name_the_pupil(
    authenticated_client, colleague_client, pupil, upload
):
    Pupil.objects.filter(pk=pupil.pk).update(name="Zoë Ann Example")
    files = {
        "names her": upload,
        "names others": "person,Q1\nZoë Other,1\nAnother Example,3".encode(),
        "row numbers": b"person,Q1\n1,1\n2,0\n3,1",
        "scores": b"Q1,Q2\n3,1\n3,1\n1,0",
    }
    for name, data in files.items():
        stored = StoredFile.store_file(colleague_client.user, UserFile(name, data))
        start_job(
            colleague_client.user, "Saving returns", "scoring.save_upload", {"file_id": stored.pk}
        )
    assert (
        "1 file that is not saved"
        in authenticated_client.get(reverse("pupil-erase", args=[pupil.pk])).text
    )
    post_erasure(authenticated_client, pupil)
    redacted, *others = (stored.file for stored in StoredFile.objects.order_by("pk"))
    assert [(file.name, file.data) for file in others] == list(files.items())[1:]
    assert read_table(redacted, {"q1"}).cells in ([], ["1", "07"], ["12", "0"])
    assert [job.state for job in Job.objects.all()] == ["waiting"] * 4


def test_erasing_keeps_a_colleagues_pending_bank_import(
    authenticated_client, make_user, owner, pupil, bank
):
    Pupil.objects.filter(pk=pupil.pk).update(name="Ann")
    designer = make_user("designer", owner.workspace, role="designer")
    start_upload(designer, UserFile("items.csv", b"item,text,answer\n03,How old is Ann?,7"), bank)
    StoredFile.store_file(designer, UserFile("8A.csv", b"name,score\nAnn Other,7"))
    post_erasure(authenticated_client, pupil)
    assert StoredFile.objects.count() == 2
    confirm_upload(Upload.objects.get())
    assert bank.items.filter(code="03").exists()


def test_erasing_deletes_generated_pdfs(authenticated_client, owner, pupil, sitting, run_jobs):
    job = start_job(
        owner,
        "Printing",
        "scoring.print_report",
        {"kind": "class", "paper": "a4", "sitting_id": sitting.pk, "other_id": 0},
    )
    run_jobs()
    assert StoredFile.objects.count() == 1
    post_erasure(authenticated_client, pupil)
    assert not StoredFile.objects.exists()
    assert "Start it again" in authenticated_client.get(job.get_absolute_url()).text


def test_erasing_removes_names_from_calibration_uploads(authenticated_client, pupil, bank):
    data = f"person,Q1,Q2\n{NAME}-Misspelt,1,0\nOther,0,1".encode()
    bank.runs.create(title="Autumn").store_file("responses", UserFile("responses.csv", data))
    post_erasure(authenticated_client, pupil)
    assert find_tables_containing_name() == set()
    assert bank.runs.count() == 1


@pytest.mark.parametrize("has_return", [True, False], ids=["return", "history only"])
def test_a_teacher_opens_and_erases_a_pupil_who_has_left(
    colleague_client, pupil, sitting, has_return
):
    school_class = sitting.school_class
    school_class.teachers.add(colleague_client.user)
    remove_pupil(school_class, pupil)
    if not has_return:
        pupil.returns.all().delete()
    page = colleague_client.get(school_class.get_absolute_url())
    assert list(page.context["past_pupils"]) == [pupil]
    assert reverse("pupil", args=[pupil.pk]) in page.text
    for route in ("pupil", "pupil-growth", "pupil-record", "pupil-export", "api-pupils-detail"):
        assert colleague_client.get(reverse(route, args=[pupil.pk])).status_code == 200
    assert post_erasure(colleague_client, pupil).status_code == 302
    assert find_tables_containing_name() == set()


def test_previous_teacher_cannot_edit_a_transferred_pupil(colleague_client, owner, pupil, sitting):
    sitting.school_class.teachers.add(colleague_client.user)
    owner.workspace.classes.create(name="8A").pupils.add(pupil)
    remove_pupil(sitting.school_class, pupil)
    url = reverse("api-pupils-detail", args=[pupil.pk])
    assert colleague_client.get(reverse("pupil", args=[pupil.pk])).status_code == 200
    assert colleague_client.patch(url, {"name": "Other"}, "application/json").status_code == 403
    assert post_erasure(colleague_client, pupil).status_code == 400


def test_erasure_leaves_other_workspaces_unchanged(authenticated_client, pupil, outsider_client):
    other_user = User.objects.get(username="outsider")
    StoredFile.store_file(other_user, UserFile("items.csv", b"item"))
    start_job(other_user, "Reading", "scoring.print_report")
    post_erasure(authenticated_client, pupil)
    assert (StoredFile.objects.count(), Job.objects.get().state) == (1, "waiting")


def test_erasing_waits_for_a_job_that_may_be_writing_the_name(authenticated_client, owner, pupil):
    start_job(owner, "Printing", "scoring.print_report")
    Job.objects.update(state="running", heartbeat=timezone.now())
    assert "Try again" in post_erasure(authenticated_client, pupil).text
    assert pupil.returns.exists()


def test_teacher_sees_only_results_from_taught_classes(
    colleague_client, owner, pupil, make_sitting, booklet
):
    taught_class = owner.workspace.classes.create(name="Maths club")
    taught_class.pupils.add(pupil)
    taught_class.teachers.add(colleague_client.user)
    make_sitting(booklet, [(1, 24, 12)], month=6, group=taught_class)
    for name in ("pupil", "pupil-growth"):
        page = colleague_client.get(reverse(name, args=[pupil.pk])).text
        assert "Jun" in page
        assert "15 Jan" not in page
    assert colleague_client.get(reverse("pupil-export", args=[pupil.pk])).status_code == 400
    assert post_erasure(colleague_client, pupil).status_code == 400
    pupil.classes.get(name="7B").teachers.add(colleague_client.user)
    assert post_erasure(colleague_client, pupil).status_code == 302


def test_unauthorized_users_cannot_access_reports(
    colleague_client, outsider_client, pupil, sitting
):
    urls = [reverse("class-growth", args=[sitting.school_class_id])]
    urls += [reverse(f"sitting-{n}", args=[sitting.pk]) for n in ("report", "predict", "next-test")]
    tabs = ("", "-growth", "-record", "-export", "-erase")
    urls += [reverse(f"pupil{tab}", args=[pupil.pk]) for tab in tabs]
    for client in (colleague_client, outsider_client):
        assert {client.post(url).status_code for url in urls} == {404}
    assert (
        colleague_client.post(reverse("bank-levels", args=[sitting.booklet.bank_id])).status_code
        == 403
    )


def test_urls_and_page_titles_contain_no_pupil_name(authenticated_client, pupil, sitting):
    urls = [reverse(f"pupil{tab}", args=[pupil.pk]) for tab in ("", "-growth", "-record", "-erase")]
    for url in (*urls, reverse("sitting-report", args=[sitting.pk])):
        page = authenticated_client.get(url).text
        assert NAME in page
        assert NAME not in " ".join(re.findall(r'(?:href|action)="[^"]*|<title>.*? · Best', page))


def test_export_covers_every_relation_to_pupil():
    """A new one belongs in `export_pupil` and `sees_all_of`, and then here."""
    tables = {relation.get_accessor_name() for relation in Pupil._meta.related_objects}
    assert tables == {"classes", "missed", "attempts", "returns", "return_revisions"}


def test_the_export_flags_a_return_that_must_be_marked_again(authenticated_client, pupil):
    pupil.returns.update(recheck=[6])
    record = json.loads(
        authenticated_client.get(reverse("pupil-export", args=[pupil.pk])).getvalue()
    )
    assert [row["mark_again"] for row in record["returns"]] == [[6]]
