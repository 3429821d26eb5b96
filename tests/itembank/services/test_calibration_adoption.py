import re
from dataclasses import replace

import numpy as np
from django.test import Client
from django.urls import reverse
from pytest import approx

from btd_site.core.files import UserFile
from btd_site.core.tables.reading import read_table
from design.planning.plans import build_plan
from design.planning.target import Target
from design.services.booklets import issue_booklet
from design.services.drafts import parse_groups
from itembank.formats.responses.answers import encode_cells
from itembank.formats.responses.reading import read_answers
from itembank.irt.responses import AdministrationDesign, Responses
from itembank.models import CalibrationRun
from itembank.records import Provenance, Status
from itembank.services.calibration_runs import get_counted_sources, start_calibration
from itembank.services.item_pool import get_pool
from itembank.services.item_store import load_records, store_records
from tests.support import simulated_responses as simulated
from tests.support.errors import raises_input_error


def get_records(bank):
    return {record.code: record for record in load_records(bank.items.all())}


def test_bank_changes_only_on_adoption_and_undo_restores_it(
    upload_responses, post_run_action, simulate_scores, bank
):
    before = get_records(bank)
    columns = simulate_scores(30)
    columns["Extra"] = columns.pop("Q70")
    run = upload_responses(columns)
    post_run_action(run, "questions")
    assert get_records(bank) == before
    post_run_action(run, "adopt", add_new="on")
    after = get_records(bank)
    assert after["Extra"].status is Status.DRAFT
    assert after["Extra"].difficulty == approx(0, abs=2 * after["Extra"].standard_error)
    for code in columns.keys() - {"Extra"}:  # the prior's standard error is 0.1
        assert 0 < abs(after[code].difficulty - before[code].difficulty) < 0.1
        assert after[code].standard_error < 0.1
        assert after[code].provenance is Provenance.CALIBRATED
        assert (after[code].text, after[code].status) == (before[code].text, Status.ACTIVE)
    assert "in use already" in post_run_action(run, "adopt")
    post_run_action(run, "undo")
    assert get_records(bank) == before
    post_run_action(run, "adopt")
    assert "Extra" not in get_records(bank)


def test_anchors_are_unchanged_and_drift_is_flagged(
    upload_responses, post_run_action, simulate_scores, bank
):
    before, columns = get_records(bank), simulate_scores(600, drifted_numbers=[60])
    columns["Extra"] = columns.pop("Q80")
    run = upload_responses(columns)
    page = post_run_action(run, "questions", stance="anchor")
    assert "1 item needs a look" in page
    assert re.search(r">Q60</a> <span>Drift: about [\d.]+ brytes harder", page)
    post_run_action(run, "adopt", add_new="on")
    after = get_records(bank)
    assert after.pop("Extra").difficulty == approx(1, abs=0.25)
    assert after == before


def test_reestimation_preserves_bank_origin(
    upload_responses, post_run_action, simulate_scores, bank
):
    columns = dict(list(simulate_scores(300).items())[10:])
    run = upload_responses(columns)
    post_run_action(run, "questions", stance="afresh")
    post_run_action(run, "adopt")
    after = get_records(bank)
    assert np.mean([after[code].difficulty for code in columns]) == approx(0.9)
    assert min(after[code].standard_error for code in columns) > 0.1


def test_unlinked_items_are_adopted_as_guessed(
    upload_responses, post_run_action, simulate_scores, bank
):
    run = upload_responses({f"N{code}": scores for code, scores in simulate_scores(100).items()})
    assert "nothing ties them" in post_run_action(run, "questions")
    post_run_action(run, "adopt", add_new="on")
    assert get_records(bank)["NQ60"].provenance is Provenance.GUESSED


def test_miskeyed_item_is_not_adopted_until_key_is_corrected(
    upload_responses, post_run_action, simulate_scores, bank, owner, authenticated_client
):
    original = get_records(bank)["Q70"]
    store_records(bank, [replace(original, answers=("7",))], owner, "")
    answers = {
        code: np.where(row, int(code[1:]) + 1, 7) for code, row in simulate_scores(200).items()
    }
    run = upload_responses(answers)
    assert "Check the key: the abler pupils prefer “71”" in post_run_action(
        run, "questions", holds="answers"
    )
    assert (
        "marked right"
        in authenticated_client.get(reverse("calibration-item", args=[run.pk, 11])).text
    )
    post_run_action(run, "adopt")
    assert get_records(bank)["Q70"].difficulty == original.difficulty
    store_records(bank, [original], owner, "")
    assert "hold these responses already" in post_run_action(
        upload_responses(answers), "questions", holds="answers"
    )
    post_run_action(run, "undo")
    assert "No item needs a look" in post_run_action(run, "again")


def test_reversed_item_does_not_bias_scale(upload_responses, post_run_action, simulate_scores):
    columns = simulate_scores(3000)
    columns["Q70"] = 1 - columns["Q70"]
    run = upload_responses(columns)
    post_run_action(run, "questions", stance="afresh")
    other_items = [item for item in run.result["items"] if item["code"] != "Q70"]
    expected, actual = (
        [item[name] for item in other_items] for name in ("known_difficulty", "difficulty")
    )
    assert np.polyfit(expected, actual, 1)[0] == approx(1, abs=0.03)


def test_drifted_items_do_not_bias_refined_items(
    upload_responses, post_run_action, simulate_scores
):
    run = upload_responses(simulate_scores(3000, drifted_numbers=[52, 60, 70]))
    post_run_action(run, "questions")
    changes = [item["change"] for item in run.result["items"] if not item["notes"]]
    assert len(changes) == 17
    assert np.mean(changes) == approx(0, abs=0.03)


def test_same_responses_are_not_counted_twice(
    upload_responses, post_run_action, simulate_scores, authenticated_client
):
    first = upload_responses(simulate_scores(30))
    post_run_action(first, "questions")
    post_run_action(first, "adopt")
    authenticated_client.post(reverse("calibration-delete", args=[first.pk]))
    again = upload_responses(
        {code: scores[::-1] for code, scores in reversed(simulate_scores(30).items())}
    )
    assert "hold these responses already" in post_run_action(again, "questions")


def test_calibrations_are_adopted_and_undone_in_order(
    upload_responses, post_run_action, simulate_scores, bank
):
    before = get_records(bank)
    first, second = (
        upload_responses(simulate_scores(30)),
        upload_responses(simulate_scores(30, seed=2)),
    )
    post_run_action(first, "questions")
    post_run_action(second, "questions")
    post_run_action(first, "adopt")
    assert "The bank has changed" in post_run_action(second, "adopt")
    assert not second.adopted
    post_run_action(second, "again")
    post_run_action(second, "adopt")
    assert "Undo that first" in post_run_action(first, "undo")
    post_run_action(second, "undo")
    post_run_action(first, "undo")
    assert get_records(bank) == before


def test_undo_preserves_later_difficulty_edit(
    upload_responses, post_run_action, simulate_scores, bank, owner
):
    run = upload_responses(simulate_scores(30))
    post_run_action(run, "questions")
    post_run_action(run, "adopt")
    store_records(bank, [replace(get_records(bank)["Q60"], difficulty=3.0)], owner, "")
    post_run_action(run, "undo")
    assert [get_records(bank)[code].difficulty for code in ("Q60", "Q62")] == [3.0, -0.8]


def test_undo_preserves_added_item_used_in_booklet(
    upload_responses, post_run_action, simulate_scores, owner
):
    empty = owner.workspace.banks.create(name="Empty")
    run = upload_responses(simulate_scores(100), empty)
    post_run_action(run, "questions")
    post_run_action(run, "adopt", add_new="on")
    selected_ids = get_pool(empty).ids[:10].tolist()
    issue_booklet(empty, selected_ids, build_plan(Target(0, 1), length=10), "Ten", owner)
    post_run_action(run, "undo")
    assert set(empty.items.values_list("pk", flat=True)) == set(selected_ids)


def test_in_memory_responses_produce_report(owner, bank, run_jobs, post_run_action):
    scores, starts, expected = simulated.simulate_self_tailored(
        np.random.default_rng(1), 400, "printed", 41
    )
    responses = Responses(
        [str(number) for number in range(400)],
        [f"Q{number}" for number in range(30, 111, 2)],
        scores,
        AdministrationDesign.SELF_TAILORED,
        starts,
        groupings={"class": encode_cells(["A", "B"] * 200)},
    )
    run = start_calibration(owner, bank, responses, "Autumn", sources=["sitting:1"])
    run_jobs()
    page = post_run_action(run, "adopt")
    assert "regressed on the starting item" in page
    assert "compared by class" in page
    assert [item["difficulty"] for item in run.result["items"]] == approx(expected, abs=0.15)
    assert "sitting:1" in get_counted_sources(bank)
    with raises_input_error("already_counted", field="stance"):
        start_calibration(owner, bank, responses, "Again", sources=["sitting:1"])
    with raises_input_error("invalid_starts", 41, field="starts"):
        start_calibration(owner, bank, replace(responses, starts=None), "No starts")


def test_knox_cube_example_renders_and_exports(authenticated_client, run_jobs):
    url = authenticated_client.post(reverse("calibration-example")).url
    run_jobs()
    run = CalibrationRun.objects.get()
    pages = [
        authenticated_client.get(f"{url}?order={order}").text
        for order in ("misfit", "difficulty", "x")
    ]
    pages += [authenticated_client.get(f"{url}items/{number}/").text for number in range(1, 19)]
    assert "no estimate: I01, I02, I03." in pages[0]
    assert "row 36" in pages[0]
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(pages))
    assert authenticated_client.get(f"{url}items/19/").status_code == 404
    workbook, control = (
        UserFile(kind, authenticated_client.get(f"{url}{kind}/").getvalue())
        for kind in ("xlsx", "winsteps")
    )
    assert read_table(workbook, {"item"}, reports_unread=True).parse_numbers(1)[3] == approx(
        run.bank.scale.to_position(run.result["items"][3]["difficulty"])
    )
    assert len(read_answers(control).persons) == 35


def test_run_is_restricted_to_workspace_designers(
    upload_responses, post_run_action, simulate_scores, bank, outsider_client, make_user
):
    run, teacher = upload_responses(simulate_scores(30)), Client()
    post_run_action(run, "questions")
    teacher.force_login(make_user("teacher", bank.workspace, "teacher"))
    for suffix in ("", "questions/", "items/1/", "adopt/", "undo/", "again/", "delete/", "xlsx/"):
        assert outsider_client.post(run.get_absolute_url() + suffix).status_code == 404
        assert teacher.post(run.get_absolute_url() + suffix).status_code == 403
    assert run.title not in teacher.get(reverse("bank-calibration", args=[bank.pk])).text


def test_adopted_report_prefills_design_target(
    upload_responses, post_run_action, simulate_scores, bank, authenticated_client
):
    run = upload_responses(simulate_scores(1500))
    post_run_action(run, "questions")
    target = dict(re.findall(r'name="(mean|sd)" value="([^"]+)"', post_run_action(run, "adopt")))
    authenticated_client.post(reverse("design-new", args=[bank.pk]), target)
    actual = parse_groups(bank.designs.get())[0].target
    assert (actual.mean, actual.sd) == approx((0.5, 1.3), abs=0.15)


def test_example_creation_is_idempotent(authenticated_client, owner):
    first, second = (
        authenticated_client.post(reverse("calibration-example")).url for _ in range(2)
    )
    assert first == second
    # Another interface language would have stored other texts.
    owner.workspace.banks.update(name="Würfeltest", description="")
    CalibrationRun.objects.update(title="Antworten")
    assert authenticated_client.post(reverse("calibration-example")).url == first
    CalibrationRun.objects.get().delete()
    authenticated_client.post(reverse("calibration-example"))
    assert CalibrationRun.objects.get().bank == owner.workspace.banks.get()
