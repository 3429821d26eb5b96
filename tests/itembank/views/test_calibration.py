import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.tables.writing import encode_xlsx
from itembank.formats.responses.reading import read_answers
from tests.support import simulated_responses as simulated


def get_counts(run):
    return {item["code"]: (item["right"], item["takers"]) for item in run.result["items"]}


def as_answers(columns):
    """The key of Qn is n + 1."""
    return {code: np.where(scores, int(code[1:]) + 1, 7) for code, scores in columns.items()}


def test_unknown_codes_and_blanks_require_user_input(
    upload_responses, post_run_action, simulate_scores
):
    columns = {code: scores.astype(str) for code, scores in simulate_scores(40).items()}
    columns["Q60"][:] = ["9"] * 5 + ["."] * 3 + [""] * 2 + ["1"] * 20 + ["0"] * 10
    run = upload_responses(columns)
    assert run.inspection["codes"] == [["9", 5], [".", 3]]
    assert "This field is required" in post_run_action(run, "questions", holds="scores")
    assert run.respondent_count is None
    post_run_action(run, "questions", holds="scores", code0="-1", code1="0", blanks="not-taken")
    assert get_counts(run)["Q60"] == (20, 33)
    post_run_action(run, "questions", holds="scores", code0="-1", code1="0", blanks="wrong")
    assert get_counts(run)["Q60"] == (20, 35)


def test_bank_keys_match_headers_case_insensitively(
    upload_responses, post_run_action, simulate_scores
):
    columns = simulate_scores(40)
    answers = as_answers(columns) | {"Q50": columns["Q50"]}  # one column is marked by hand
    run = upload_responses({code.lower(): cells for code, cells in answers.items()})
    assert run.inspection["holds_answers"]
    post_run_action(run, "questions", holds="answers")
    assert get_counts(run) == {code: (scores.sum(), 40) for code, scores in columns.items()}


def test_key_file_can_be_added_after_upload(
    upload_responses, post_run_action, simulate_scores, owner
):
    columns = simulate_scores(40)
    empty = owner.workspace.banks.create(name="Empty")
    run = upload_responses(
        {code: np.where(scores, "B", "C") for code, scores in columns.items()}, empty
    )
    key = "item,key\n" + "".join(f"{code},B\n" for code in columns)
    post_run_action(run, "questions", add_files="", key=SimpleUploadedFile("key.csv", key.encode()))
    post_run_action(run, "questions")
    assert get_counts(run) == {code: (scores.sum(), 40) for code, scores in columns.items()}
    post_run_action(run, "adopt", add_new="on")
    assert empty.items.get(code="Q60").answers == ["B"]


def test_declaring_scores_prompts_for_unknown_codes(
    upload_responses, post_run_action, simulate_scores
):
    columns = simulate_scores(40)
    run = upload_responses({code: np.where(scores, "1", "x") for code, scores in columns.items()})
    assert "What does “x” mean?" in post_run_action(run, "questions", holds="scores")
    post_run_action(run, "questions", holds="scores", code0="0")
    assert get_counts(run) == {code: (scores.sum(), 40) for code, scores in columns.items()}


def test_winsteps_control_file_requires_data_file(
    upload_responses, post_run_action, authenticated_client
):
    run = upload_responses("NI=3\nITEM1=1\nNAME1=5\nDATA=data.txt\n&END\nQ1\nQ2\nQ3\nEND NAMES\n")
    assert "data.txt" in authenticated_client.get(run.get_absolute_url(), follow=True).text
    data = SimpleUploadedFile("data.txt", b"110 a\n011 b\n101 c\n100 d\n")
    post_run_action(run, "questions", add_files="", data_file=data)
    post_run_action(run, "questions")
    assert get_counts(run) == {"Q1": (3, 4), "Q2": (2, 4), "Q3": (2, 4)}


def test_self_tailored_design_requires_start_column(upload_responses, post_run_action):
    scores, starts, _ = simulated.simulate_self_tailored(np.random.default_rng(1), 300, "printed")
    run = upload_responses(simulated.format_csv(scores))
    assert "look self-tailored" in post_run_action(run, "questions", blanks="wrong")
    assert "need a column called “start”" in post_run_action(
        run, "questions", blanks="wrong", design="self-tailored"
    )
    assert run.respondent_count is None
    run = upload_responses(simulated.format_csv(scores, start=starts))
    assert "regressed on the starting item" in post_run_action(run, "questions")


def test_unmatched_column_can_be_grouping(upload_responses, post_run_action, simulate_scores):
    run = upload_responses(simulate_scores(200) | {"support": np.arange(200) % 2})
    assert run.inspection["unmatched"] == ["support"]
    assert "compared by support" in post_run_action(run, "questions", not_items="support")
    assert "support" not in get_counts(run)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("person,Q1,Q2\n", "no responses"),
        ("person,Q1,Q2\na,1,\0", "not text"),
        ("person,Q1,Q1\na,1,0\n", "more than one column"),
        ("person\na\n", "a column for each item"),
        ("person,Q1,Q2,start\na,1,0,99\n", "from 1 to 2"),
        ("person,Q1,Q2,start\na,1,0,1e300\n", "not a whole number"),
        ("person,A,B\na,1,0\nb,1,0\n", "No two items can be compared"),
    ],
)
def test_invalid_file_shows_error(upload_responses, post_run_action, text, expected_message):
    assert expected_message in post_run_action(upload_responses(text), "questions")


def test_upload_requires_file(authenticated_client, bank):
    assert "required" in authenticated_client.post(reverse("calibration-new", args=[bank.pk])).text
    assert not bank.runs.exists()


def test_nul_characters_are_stripped_from_workbook():
    workbook = encode_xlsx({"Sheet": [["person", "Q\0001", "Q2"], ["A\0", 1, 0]]})
    answers = read_answers(UserFile("responses.xlsx", workbook))
    assert (answers.persons, list(answers.columns)) == (["A"], ["Q1", "Q2"])
