"""Stored uploads: each response counts once, corrected keys apply, and no name is stored."""

import io
import lzma
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from pytest import approx
from python_calamine import CalamineWorkbook

from btd_site.core.files import UserFile
from itembank.calibration.base import EXPORT_FILE_NAMES, CalibrationOptions
from itembank.calibration.rasch import RaschCalibrator
from itembank.formats.responses.inspection import ParseOptions, ResponseFile
from itembank.formats.responses.preparation import PreparationOptions, prepare_responses
from itembank.formats.responses.reading import read_answers
from itembank.formats.responses.serialization import unpack_answers
from itembank.forms.calibration import DEFAULT_OPTIONS
from itembank.irt.responses import Responses
from itembank.irt.stored_keys import to_stored
from itembank.models import CalibrationRun, CountedSource, RunFile
from itembank.services.calibration_runs import start_calibration, start_from_files
from itembank.services.calibration_uploads import anonymize_uploads
from itembank.services.item_store import load_records, store_records
from tests.support import simulated_responses as simulated


def build_csv(scores, person_ids):
    rows = [["person", *(f"I{index}" for index in range(scores.shape[1]))]]
    rows += [[person, *row] for person, row in zip(person_ids, scores.tolist(), strict=True)]
    return "\n".join(",".join(map(str, row)) for row in rows)


def simulate_scores(person_count, item_count, seed=1):
    rng = np.random.default_rng(seed)
    return simulated.draw_scores(
        rng, rng.normal(0, 1, person_count), np.linspace(-1, 1, item_count)
    )


def get_standard_errors(run):
    return [item["estimate"]["standard_error"] for item in run.result["items"]]


def dump_stored_bytes():
    """Return every calibration row and file, with ZIP containers decompressed."""
    blobs = [bytes(data) for data in RunFile.objects.values_list("data", flat=True)]
    blobs += [bytes(data) for data in CountedSource.objects.values_list("data", flat=True) if data]
    for blob in [blob for blob in blobs if blob.startswith(b"PK")]:
        archive = zipfile.ZipFile(io.BytesIO(blob))
        blobs += map(archive.read, archive.namelist())
    return b" ".join([repr(list(CalibrationRun.objects.values())).encode(), *blobs])


@pytest.fixture
def empty_bank(owner):
    return owner.workspace.banks.create(name="Empty")


@pytest.fixture
def adopt_upload(upload_responses, post_run_action, empty_bank):
    def adopt_text(text, bank=empty_bank):
        run = upload_responses(text, bank)
        post_run_action(run, "questions", **DEFAULT_OPTIONS)
        post_run_action(run, "adopt", add_new="on")
        assert run.adopted
        return run

    return adopt_text


def test_stored_hashes_are_stable(adopt_upload, owner, settings):
    """`sources` are as version 0.1.0 stored them. A changed hash would count responses twice."""
    settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]  # keeps the session valid
    settings.SECRET_KEY = "fixed key"
    bank = owner.workspace.banks.create(pk=1000, name="Fixed id")
    scores = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 1]])
    run = adopt_upload(build_csv(scores, "abcde"), bank)
    assert run.sources == [
        "0a3549e9b7794a03766aa754bcd78dc9b751de924fb0ccb3d9d8260c9d82a4ff",  # of the file
        "eb7945a2d4d8c1763dd8792f4dde02af7fec1cafc8ed17dc732592355158fdf9",  # of the scores
    ]
    assert unpack_answers(run.get_file("answers").data).person_hashes[0] == 5213524905920726958


@pytest.mark.parametrize(
    ("item_count", "id_format", "delete_first_run"),
    [(4, "P{}", False), (10, "p{} ", True), (10, "Renamed {}", False), (10, "", True)],
)
def test_late_pupil_does_not_count_the_others_twice(
    upload_responses,
    post_run_action,
    adopt_upload,
    empty_bank,
    item_count,
    id_format,
    delete_first_run,
):
    scores = simulate_scores(61, item_count)
    scores[60] = np.arange(item_count) % 2
    first = adopt_upload(build_csv(scores[:60], [f"P{number}" for number in range(60)]))
    if delete_first_run:
        first.delete()
    person_ids = [id_format.format(number) for number in range(61)]
    second = upload_responses(build_csv(scores[::-1], person_ids[::-1]), empty_bank)
    page = post_run_action(second, "questions")
    assert get_standard_errors(second) == approx(get_standard_errors(first), rel=0.15)
    assert second.respondent_count == 1
    assert "60 pupils" in page


def test_corrected_cell_does_not_make_a_new_pupil(
    upload_responses, post_run_action, adopt_upload, empty_bank
):
    scores = simulate_scores(60, 10)
    adopt_upload(build_csv(scores, range(60)))
    scores[7, 3] ^= 1
    page = post_run_action(upload_responses(build_csv(scores, range(60)), empty_bank), "questions")
    assert "hold these responses already" in page


@pytest.mark.parametrize("item_count", [3, 5, 8, 20])
def test_other_class_with_the_same_ids_counts_in_full(
    upload_responses, post_run_action, adopt_upload, empty_bank, item_count
):
    adopt_upload(build_csv(simulate_scores(200, item_count), range(200)))
    run = upload_responses(
        build_csv(simulate_scores(60, item_count, seed=2), range(60)), empty_bank
    )
    post_run_action(run, "questions")
    assert run.respondent_count == 60


def test_only_added_items_count_for_counted_pupils(
    upload_responses, post_run_action, adopt_upload, simulate_scores, bank
):
    columns = simulate_scores(60)
    adopt_upload(dict(list(columns.items())[::2]), bank)
    run = upload_responses(columns)
    post_run_action(run, "questions")
    assert [item["takers"] for item in run.result["items"]] == [0, 60] * 10


def test_undo_makes_responses_countable_again(
    upload_responses, post_run_action, adopt_upload, empty_bank
):
    scores = simulate_scores(61, 10)
    post_run_action(adopt_upload(build_csv(scores[:60], range(60))), "undo")
    assert adopt_upload(build_csv(scores, range(61))).respondent_count == 61


def test_graded_bank_counts_each_pupil_once(upload_responses, post_run_action, adopt_upload, owner):
    bank, rng = (
        owner.workspace.banks.create(name="Essays", model="graded"),
        np.random.default_rng(1),
    )
    scores = np.digitize(rng.normal(size=(500, 1)) + rng.normal(size=(500, 5)), [-0.7, 0.7])
    adopt_upload(build_csv(scores[:300], range(300)), bank)
    run = upload_responses(build_csv(scores[:301], range(301)), bank)
    assert "300 pupils" in post_run_action(run, "questions", **DEFAULT_OPTIONS)
    assert run.respondent_count is None
    assert adopt_upload(build_csv(scores, range(500)), bank).respondent_count == 200


def test_key_corrected_in_bank_overrides_uploaded_key(
    upload_responses, post_run_action, simulate_scores, bank, owner
):
    columns = simulate_scores(100)
    answers = {code: np.where(row, int(code[1:]) + 1, 7) for code, row in columns.items()}
    key = "".join(f"{code},{7 if code == 'Q70' else int(code[1:]) + 1}\n" for code in columns)
    record = load_records(bank.items.filter(code="Q70"))[0]
    store_records(bank, [replace(record, answers=("7",))], owner, "")
    run = upload_responses(answers, key="item,key\n" + key)
    assert "Check the key" in post_run_action(run, "questions")
    store_records(bank, [record], owner, "")
    assert "Check the key" not in post_run_action(run, "again")
    assert run.result["items"][10]["right"] == columns["Q70"].sum()


def test_uploaded_key_overrides_unchanged_bank_key(
    upload_responses, post_run_action, simulate_scores
):
    columns = simulate_scores(40)
    key = "item,key\n" + "".join(f"{code},B\n" for code in columns)
    run = upload_responses(
        {code: np.where(row, "B", "C") for code, row in columns.items()}, key=key
    )
    assert "differs from the bank" in post_run_action(run, "questions")
    assert [item["right"] for item in run.result["items"]] == [r.sum() for r in columns.values()]


def test_ambiguous_column_is_preselected_as_grouping(
    upload_responses, simulate_scores, authenticated_client
):
    run = upload_responses(
        simulate_scores(40) | {"Förderung": np.arange(40) % 2, "Q999": np.arange(40) % 2}
    )
    form = authenticated_client.get(reverse("calibration-questions", args=[run.pk])).context["form"]
    assert form["not_items"].value() == ["Förderung"]


def test_item_missing_from_key_file_is_not_listed_as_grouping(
    upload_responses, post_run_action, simulate_scores, empty_bank
):
    answers = {code: np.where(row, "B", "C") for code, row in simulate_scores(100).items()}
    key = "item,key\n" + "".join(f"{code},B\n" for code in answers if code != "Q70")
    run = upload_responses(answers, empty_bank, key=key)
    assert run.inspection["groupings"] == []
    assert "do not hold scores: Q70" in post_run_action(run, "questions")
    assert run.result["dif"] == []


NAMES = [f"Zoe{letter} Exampel" for letter in "abcdefghijkl"]
NAMED_SCORES = np.vstack([np.ones((1, 4), int), simulate_scores(11, 4)])
NAMED_ROWS = list(zip(NAMES, NAMED_SCORES.tolist(), strict=True))
NAMED_FILES = {
    "wide": build_csv(NAMED_SCORES, NAMES),
    "name column": "id,Nachname,I1,I2,I3,I4\n"
    + "".join(f"{n},{name},{str(row)[1:-1]}\n" for n, (name, row) in enumerate(NAMED_ROWS)),
    "long": "person,item,response\n"
    + "".join(f"{name},I{n},{mark}\n" for name, row in NAMED_ROWS for n, mark in enumerate(row)),
    "winsteps": "NI=4\nITEM1=1\nNAME1=6\n@LAST=$S1W12\n&END\nEND NAMES\n"
    + "".join(f"{''.join(map(str, row))} {name}\n" for name, row in NAMED_ROWS),
}


@pytest.mark.parametrize("layout", NAMED_FILES)
def test_no_name_is_stored_once_the_file_is_read(
    upload_responses, post_run_action, empty_bank, layout
):
    run = upload_responses(NAMED_FILES[layout], empty_bank)
    assert b"exampel" not in dump_stored_bytes().lower()
    post_run_action(run, "questions")
    post_run_action(run, "adopt", add_new="on")
    assert (run.respondent_count, bool(run.adopted)) == (12, True)
    assert b"exampel" not in dump_stored_bytes().lower()


def test_unreadable_file_is_deleted_and_requested_again(
    upload_responses, post_run_action, empty_bank
):
    run = upload_responses("person,I1,I1\nZoe Exampel,1,0\n", empty_bank)
    assert b"Exampel" not in dump_stored_bytes()
    key_file = SimpleUploadedFile("key.csv", b"item,key\nI1,A\n")
    assert "Upload the responses again" in post_run_action(
        run, "questions", add_files="", key=key_file
    )
    responses_file = SimpleUploadedFile("responses.csv", NAMED_FILES["wide"].encode())
    post_run_action(run, "questions", add_files="", responses=responses_file)
    assert run.inspection["pupils"] == 12


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["04-Mar", "2", "2"], "is a date"), (["one", "three", "four"], "Upload the responses again")],
)
def test_key_added_later_reports_unusable_column(
    upload_responses, post_run_action, empty_bank, cells, expected
):
    run = upload_responses({"I1": cells, "I2": "ABA", "I3": "BBA"}, empty_bank)
    key_file = SimpleUploadedFile("key.csv", b"item,key\nI1,2\nI2,A\nI3,B\n")
    post_run_action(run, "questions", add_files="", key=key_file)
    assert expected in post_run_action(run, "questions")


def test_data_file_without_control_file_keeps_stored_answers(
    upload_responses, post_run_action, empty_bank
):
    run = upload_responses(NAMED_FILES["wide"], empty_bank)
    data_file = SimpleUploadedFile("data.txt", b"1010 a")
    assert "control file again" in post_run_action(
        run, "questions", add_files="", data_file=data_file
    )
    post_run_action(run, "questions")
    assert run.respondent_count == 12


@pytest.mark.parametrize("layout", NAMED_FILES)
def test_legacy_run_is_anonymized_and_retained(empty_bank, authenticated_client, layout):
    file = UserFile("responses.csv", NAMED_FILES[layout].encode())
    upload = ResponseFile(read_answers(file), {}, {})
    responses = upload.build_responses(ParseOptions())
    result = RaschCalibrator().calibrate_items(responses, [], CalibrationOptions())
    exports = {
        role: UserFile(name, result.exporters[role]()) for role, name in EXPORT_FILE_NAMES.items()
    }
    run = empty_bank.runs.create(
        inspection=to_stored(upload.inspect_file()),
        result=to_stored(result) | {"versions": {}},
        respondent_count=12,
    )
    for role, stored_file in {"responses": file, **exports}.items():
        run.store_file(role, stored_file)
    assert b"Exampel" in dump_stored_bytes()

    anonymize_uploads(empty_bank.workspace_id)
    assert b"Exampel" not in dump_stored_bytes()
    assert authenticated_client.get(run.get_absolute_url()).status_code == 200
    exported = prepare_responses(read_answers(run.get_file("winsteps")), PreparationOptions())
    assert exported.item_scores.tolist() == NAMED_SCORES.tolist()
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(run.get_file("xlsx").data))
    persons = sheet.get_sheet_by_name("Persons", load_merged_cells=False).to_python()[1:]
    assert persons[0][0] == ("entry 1" if layout == "winsteps" else "row 2")
    assert [row[2] for row in persons] == NAMED_SCORES.sum(axis=1).tolist()


def test_anonymizing_keeps_a_pending_upload_usable(owner, empty_bank, run_jobs, post_run_action):
    file = UserFile("responses.csv", NAMED_FILES["wide"].encode())
    run = start_from_files(owner, empty_bank, {"responses": file})
    anonymize_uploads(owner.workspace_id)
    assert b"Exampel" not in dump_stored_bytes()
    run_jobs()
    post_run_action(run, "questions")
    assert run.respondent_count == 12


LATE_PUPIL_SCRIPT = """
from btd_site.core.files import UserFile
from btd_site.core.jobs import run_next_job
from itembank.services.calibration_runs import calibrate_files
from itembank.models import CalibrationRun
from itembank.formats.responses.inspection import ParseOptions

adopted = CalibrationRun.objects.get(adopted__isnull=False)
data = adopted.get_file("responses").data + b"Late,1,0,1,0,1,0,x"
files = {"responses": UserFile("late.csv", data)}
run = calibrate_files(adopted.author, adopted.bank, files, "refine", ParseOptions())
while run_next_job():
    pass
run.refresh_from_db()
roles = sorted(adopted.files.values_list("role", flat=True))
print(run.respondent_count, run.error_message, *roles)
"""


def test_responses_adopted_in_first_release_count_once(make_site):
    site = make_site(postgresql=False)
    site.data_directory.mkdir()
    database = Path(__file__).parents[2] / "released/0.1.0/btd.sqlite3.xz"
    (site.data_directory / "btd.sqlite3").write_bytes(lzma.decompress(database.read_bytes()))
    site.start_server("--no-worker").kill_group()
    assert site.run_python(LATE_PUPIL_SCRIPT).split() == [
        "1",
        "answers",
        "scores",
        "winsteps",
        "xlsx",
    ]


def test_uploaded_responses_are_not_counted_again_from_returns(
    adopt_upload, empty_bank, owner, run_jobs
):
    scores = simulate_scores(90, 12)
    adopt_upload(build_csv(scores[:60], range(60)))
    responses = Responses([str(row) for row in range(90)], [f"I{n}" for n in range(12)], scores)
    run = start_calibration(owner, empty_bank, responses, "Returns", sources=["sitting:1"])
    run_jobs()
    run.refresh_from_db()
    assert run.respondent_count == 30
