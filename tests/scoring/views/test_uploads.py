import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.models import StoredFile
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_xlsx
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.formats.roster import Roster
from scoring.models import Return
from scoring.services.classes import add_pupils, create_class
from scoring.services.returns import save_return
from scoring.services.uploads import Effect, UploadLine, UploadPreview


@pytest.fixture
def post_upload(authenticated_client):
    """The preview of a file or a paste. Its `confirm` presses the button."""

    def post_source(sitting, source):
        data = {"pasted": source}
        if isinstance(source, bytes):
            data = {"file": SimpleUploadedFile("returns.csv", source)}
        response = authenticated_client.post(
            reverse("sitting-upload", args=[sitting.pk]), data, follow=True
        )
        response.confirm = lambda **extra: authenticated_client.post(
            response.redirect_chain[-1][0],
            {"fingerprint": response.context["upload"].fingerprint, **extra},
        )
        return response

    return post_source


def get_triples(sitting):
    rows = sitting.returns.values_list("pupil__name", "easiest", "hardest", "score")
    return {name: tuple(triple) for name, *triple in rows}


def test_the_preview_lists_what_is_left_out_and_saves_nothing(post_upload, sitting):
    before = get_triples(sitting)
    response = post_upload(
        sitting,
        b'name,easiest,hardest,score\nPupil 00,1,24,12\n"01, Pupil",2,25,9\npupil  11,3,26,8\n'
        b"Pupil 02,3,26,99\nStranger,1,24,5\nPupil 03,absent,,\nPupil 04,1,24,3\nPupil 04,1,24,4\n",
    )
    counts = {"same": 1, "replaces": 2, "new": 1, "problem": 3, "unknown": 1}
    assert response.context["counts"] == counts
    assert "row 5, score" in response.text
    assert "rows 8, 9" in response.text
    assert get_triples(sitting) == before
    response.confirm()
    del before["Pupil 03"]
    assert get_triples(sitting) == before | {"Pupil 01": (2, 25, 9), "Pupil 11": (3, 26, 8)}
    assert sitting.absent.filter(code="03").exists()
    assert not StoredFile.objects.exists()
    assert response.confirm().status_code == 302  # a second click


def test_unknown_names_are_matched_manually_or_added(post_upload, sitting, school_class):
    response = post_upload(
        sitting, "Eleven\t1\t24\t5\nNewcomer\t2\t25\t6\n"
    )  # pasted with no header
    response.confirm(**{"row-2": school_class.pupils.get(code="11").pk, "add_unknown": "on"})
    assert (get_triples(sitting)["Pupil 11"], get_triples(sitting)["Newcomer"]) == (
        (1, 24, 5),
        (2, 25, 6),
    )
    assert school_class.pupils.count() == 13


@pytest.mark.parametrize("row", ["Pupil 11,", "Pupil 00,01"])
def test_ambiguous_row_is_not_saved(post_upload, sitting, school_class, row):
    add_pupils(school_class, [Person("Pupil 11", "twin")])
    before, response = (
        get_triples(sitting),
        post_upload(sitting, f"name,id,easiest,hardest,score\n{row},1,24,5"),
    )
    assert response.context["counts"] == {"unclear": 1}
    response.confirm(add_unknown="on")
    assert get_triples(sitting) == before


def test_return_saved_since_preview_is_not_overwritten(post_upload, sitting, school_class, owner):
    response = post_upload(sitting, "id,easiest,hardest,score\n11,1,24,5")
    save_return(sitting, school_class.pupils.get(code="11"), Observation(2, 25, 7), owner)
    assert "changed since the preview" in response.confirm().text
    assert get_triples(sitting)["Pupil 11"] == (2, 25, 7)


def test_reuploaded_export_changes_nothing(
    post_upload, authenticated_client, make_sitting, booklet
):
    sitting = make_sitting(
        booklet, [Observation.from_item_scores(3, [1, 1, 0, 1], start=4), (5, 28, 12)]
    )
    exported = authenticated_client.get(reverse("sitting-export", args=[sitting.pk])).getvalue()
    assert post_upload(sitting, exported).context["counts"] == {"same": 2, "empty": 10}


def test_blank_spreadsheet_upload_uses_explicit_segment(post_upload, authenticated_client, sitting):
    blank = authenticated_client.get(
        reverse("sitting-blank", args=[sitting.pk]), {"items": ""}
    ).getvalue()
    headers = read_table(UserFile("blank.xlsx", blank), {"name"}).headers
    row = ["11", "Pupil 11", 3, 2, 7, "", 1, 1, "", "x"]
    post_upload(sitting, encode_xlsx({"Returns": [headers, row]})).confirm()
    saved = sitting.returns.get(pupil__code="11").observation
    assert saved == Observation.from_item_scores(2, [1, 1, 0, 0, 0, 0], start=3)


def test_zipgrades_blanks_outside_the_segment_are_not_wrong(
    post_upload, shared_directory, make_sitting, make_booklet, owner
):
    booklet = make_booklet("Ten", sd=2.0, length=10, segment=6)
    sitting = make_sitting(booklet, [], group=create_class(owner, "New"))
    file = shared_directory / "samples/zipgrade/made_full_format.csv"
    post_upload(sitting, file.read_bytes()).confirm(add_unknown="on")
    expected = {"Pupil 01": (1, 5, 3), "Pupil 02": (4, 9, 4), "Pupil 03": (3, 8, 3)}
    assert get_triples(sitting) == expected
    assert sitting.school_class.pupils.first().code == "001"


def test_a_large_file_is_saved_by_a_job(post_upload, sitting, run_jobs):
    rows = "".join(f"P{n},1,24,{n % 25}\n" for n in range(1200))
    started = post_upload(sitting, f"id,easiest,hardest,score\n{rows}").confirm(add_unknown="on")
    assert started.url.startswith("/jobs/")
    run_jobs()
    assert sitting.returns.count() == 1210
    assert sitting.returns.get(pupil__code="P1199").score == 24


@pytest.mark.parametrize("source", [b"\x89PNG\0\0", b"name,colour\nAnn,red\n", b"PK\x03\x04", " "])
def test_invalid_file_is_rejected_and_not_stored(post_upload, sitting, source):
    assert post_upload(sitting, source).context["form"].errors
    assert not StoredFile.objects.exists()


def test_unauthorized_users_cannot_upload(colleague_client, outsider_client, post_upload, sitting):
    preview = post_upload(sitting, "id,easiest,hardest,score\n11,1,24,5").redirect_chain[-1][0]
    urls = [reverse(name, args=[sitting.pk]) for name in ("sitting-upload", "sitting-blank")]
    codes = {
        client.post(url).status_code
        for client in (colleague_client, outsider_client)
        for url in (preview, *urls)
    }
    assert codes == {404}


def test_moodles_responses_are_marked_and_an_unfinished_attempt_is_not(
    post_upload, make_sitting, fixed_booklet
):
    sitting, keys = (
        make_sitting(fixed_booklet, []),
        [key["answers"][0] for key in fixed_booklet.edition.keys],
    )
    header = ["Surname", "First name", "State", "Grade/20.00"]
    rows = [
        header + [f"Response {n}" for n in range(1, 21)],
        ["00", "Pupil", "Finished", "12.00", *keys[:12], *["-", "9999"] * 4],
        ["01", "Pupil", "In progress", "-", *keys[:3], *["-"] * 17],
    ]
    response = post_upload(sitting, "\n".join(map(",".join, rows)).encode())
    assert "this attempt was not finished" in response.text
    response.confirm()
    assert get_triples(sitting) == {"Pupil 00": (1, 20, 12)}


def test_moodle_grades_are_saved_only_once_their_order_is_confirmed(
    post_upload, make_sitting, fixed_booklet
):
    sitting = make_sitting(fixed_booklet, [])
    header = ["Surname", "First name", "State", "Grade/20.00"]
    rows = [
        header + [f"Q. {n} /1.00" for n in range(1, 21)],
        ["00", "Pupil", "Finished", "12.00", *["1.00"] * 12, *["0.00"] * 8],
    ]
    response = post_upload(sitting, "\n".join(map(",".join, rows)).encode())
    assert "Confirm this" in response.confirm().text
    assert get_triples(sitting) == {}
    response.confirm(same_order="on")
    assert get_triples(sitting) == {"Pupil 00": (1, 20, 12)}


def test_fingerprint_stored_in_job_arguments_is_stable():
    lines = [UploadLine(2, "2", Person("Ann"), Effect.REPLACES, pupil=3)]
    preview = UploadPreview("", [], lines, Roster({}), {3: Return(revision=4)}, 7, False)
    assert preview.fingerprint == "91822e60a1481bc57369f99f931c16ad876e2945689e81193af5a166c36abcc5"
