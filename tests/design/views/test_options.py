import io
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse
from pypdf import PdfReader
from pytest import approx

from design.assembly.constraints import Quota
from design.assembly.specification import DesignSpecification
from design.models import Booklet
from design.planning.groups import Group
from design.planning.plans import Precision
from design.planning.target import Target
from design.printing.printable import Layout
from design.services import drafts
from design.services.assembly import build_proposals, issue_proposals
from design.services.booklets import load_booklet_records
from design.services.documents import DocumentType, get_or_render_document
from itembank.records import ItemRecord, Provenance
from itembank.services.item_store import load_records, store_records
from tests.design.views.test_wizard import post_answers, prepare_issue_request
from tests.support.errors import raises_input_error

EXAMPLE_2 = {"who": "several", "name1": "B", "mean1": "2", "sd1": "1"}
EXAMPLE_2 |= {"name2": "A", "mean2": "-1,5", "sd2": "1.5"}


@pytest.fixture
def design(bank, owner):
    """A fixed test of 30 items for G(0, 1), in logits."""
    bank.unit = "logit"
    bank.save()
    design = drafts.create_design(bank, owner, Target(0, 1))
    drafts.save_answers(design, {"use": "fixed", "by": "length", "length": "30"})
    return design


def get_selected_codes(design, number=0):
    test = drafts.build_proposals(design)[number].assembly
    return set(test.candidates.get_codes(test.selected))


def get_issued_codes():
    return {
        booklet.title: {entry.code for entry in booklet.entries.all()}
        for booklet in Booklet.objects.all()
    }


def test_two_groups_are_compared_as_in_example_2(authenticated_client, design):
    assert "G(M = −0.25, S = 2.12" in post_answers(
        authenticated_client, design, "target", **EXAMPLE_2
    )
    page = post_answers(authenticated_client, design, "precision", length="40")

    saved = re.findall(r'class="chosen">.*>(\d+)</td></tr>', page)
    assert list(map(int, saved)) == approx([10, 15], abs=2)
    cells = np.array(re.findall(r">(\d+) \(± ([\d.]+)\)", page), dtype=float).reshape(10, 3, 2)
    # Persons 3 and 8, on the compound test and on A's, which the paper made to round widths.
    assert cells[[2, 7], :2, 0] == approx(np.array([[16, 20], [28, 35]]), abs=1)
    assert cells[[2, 7], :2, 1] == approx(np.array([[0.52, 0.45], [0.54, 0.57]]), abs=0.025)


def test_either_strategy_can_be_built(authenticated_client, design):
    post_answers(authenticated_client, design, "target", **EXAMPLE_2)
    post_answers(authenticated_client, design, "precision", strategy="each", links="8")
    submit = prepare_issue_request(authenticated_client, design)
    submit(), submit()
    post_answers(authenticated_client, design, "precision", strategy="one")
    prepare_issue_request(authenticated_client, design)()

    booklets = get_issued_codes()
    assert len(booklets["Spring (A)"] & booklets["Spring (B)"]) >= 8
    means = Booklet.objects.order_by("title").values_list("target_mean", flat=True)
    assert list(means) == [-0.25, -1.5, 2]


def test_incomplete_group_error_names_group(authenticated_client, design):
    assert "B: Fill in “Spread" in post_answers(
        authenticated_client, design, "target", **EXAMPLE_2 | {"sd1": ""}
    )


def test_shape_comparison_matches_table_1(authenticated_client, design):
    post_answers(authenticated_client, design, "target", sd="2")
    page = post_answers(authenticated_client, design, "precision")

    normal = re.search(r"SD = [\d.]+</td><td[^>]*>([\d.]+)", page)[1]
    assert float(normal) == approx(16.5, abs=0.05)
    assert ">13.46<" in page


def test_rules_are_satisfied_and_removable(authenticated_client, design, fixed_booklet):
    before = get_selected_codes(design)
    for rule in (
        {"kind": "topic", "topic": "Shape", "least": "50", "counted": "percent"},
        {"kind": "include", "items": "Q0; Q140 Q139"},
        {"kind": "booklet", "booklet": fixed_booklet.pk},
    ):
        page = post_answers(authenticated_client, design, "items", do="add", **rule)

    selected_codes = get_selected_codes(design)
    assert sum(int(code[1:]) % 3 == 1 for code in selected_codes) >= 15
    assert {"Q0", "Q139", "Q140"} <= selected_codes
    assert not selected_codes & get_issued_codes()["Short sums"]
    for key in 2 * re.findall(r'name="drop" value="(\w+)"', page):
        post_answers(authenticated_client, design, "items", drop=key)
    assert get_selected_codes(design) == before


def test_rule_applies_after_item_rename(authenticated_client, design, bank):
    code = min(get_selected_codes(design))
    post_answers(authenticated_client, design, "items", do="add", kind="exclude", items=code)
    bank.items.filter(code=code).update(code="Renamed")
    design.bank.invalidate_caches()

    assert "Renamed" not in get_selected_codes(design)


def test_infeasibility_lists_rules_and_feasible_length(authenticated_client, design):
    for topic, minimum in (("Data", 2), ("Shape", 29)):
        page = post_answers(
            authenticated_client,
            design,
            "items",
            do="add",
            kind="topic",
            topic=topic,
            least=minimum,
        )

    assert "at least 2 on Data; at least 29 on Shape; a length of 30" in page
    assert "Make it a fixed test of 31 items" in page


@pytest.mark.parametrize(
    ("rule", "field", "code", "value"),
    [
        ({"kind": "include", "items": "Q1, Q999"}, "items", "unknown_item", "id Q999"),
        ({"kind": "apart", "items": "Q1"}, "items", "too_few_rule_items", "each item"),
        ({"kind": "include", "items": "Q\0"}, "items", "null_characters_not_allowed", "Null"),
        ({"kind": "topic", "topic": "Data"}, "__all__", "invalid_quota", "for Data"),
        ({"kind": "topic", "topic": "Data", "least": "1e300"}, "least", "max_value", "10000"),
        ({"kind": "topic", "topic": "Data", "least": "2.5"}, "__all__", "invalid_quota", "got 2.5"),
        ({"kind": "topic", "least": "2"}, "topic", "required", "Pick one"),
        ({"kind": "other"}, "kind", "invalid_choice", "other is not"),
    ],
)
def test_invalid_rule_is_reported_and_not_stored(
    authenticated_client, design, rule, field, code, value
):
    url = reverse("design-items", args=[design.pk])
    response = authenticated_client.post(url, {"do": "add", **rule})
    assert response.context["panel"].rule_form.has_error(field, code)
    assert value in response.text
    design.refresh_from_db()
    assert drafts.get_rules(design) == []


@pytest.mark.parametrize("raw_value", ["0", "-1", "9" * 100, "nan", "x"])
@pytest.mark.parametrize("field", ["forms", "overlap", "pass_mark", "trials"])
def test_invalid_option_renders_alert(authenticated_client, design, field, raw_value):
    defaults = {"do": "apply", "aim": "pass", "pass_mark": "0", "forms": "2"}
    page = post_answers(authenticated_client, design, "items", **defaults | {field: raw_value})

    is_valid = (field, raw_value) in {("overlap", "0"), ("pass_mark", "0"), ("pass_mark", "-1")}
    assert is_valid != ('role="alert"' in page)


def test_length_above_maximum_is_rejected(authenticated_client, design):
    assert "from 3 to 1000" in post_answers(
        authenticated_client, design, "precision", length="1000000"
    )


def test_optimal_shortens_test_and_pass_mark_selects_nearest_items(authenticated_client, design):
    post_answers(authenticated_client, design, "target", sd="2")
    post_answers(authenticated_client, design, "precision", by="sem", sem="0.5")
    page = post_answers(authenticated_client, design, "items", do="apply", aim="optimal")
    (proposal,) = drafts.build_proposals(design)

    assert proposal.assembly.sem <= 0.5
    assert f"saves <b>{54 - len(proposal.item_ids)} items" in page
    post_answers(authenticated_client, design, "items", do="apply", aim="pass", pass_mark="3")
    assert get_selected_codes(design) == {f"Q{n}" for n in range(92, 109)}
    assert prepare_issue_request(authenticated_client, design)().context["booklet"].length == 17


def test_hidden_objective_is_ignored_for_tailored_booklet(authenticated_client, design):
    post_answers(authenticated_client, design, "items", do="apply", aim="optimal")
    post_answers(authenticated_client, design, "precision", use="tailored")

    assert drafts.build_proposals(design)[0].plan.rule.item_count == 12


def test_many_forms_are_issued_by_a_job(authenticated_client, design, run_jobs):
    post_answers(authenticated_client, design, "items", do="apply", forms="5", overlap="6")
    prepare_issue_request(authenticated_client, design)()
    run_jobs()

    uses = Counter(code for form in get_issued_codes().values() for code in form)
    assert Counter(uses.values()) == {5: 6, 1: 120}
    assert "Spring (Form E)" in get_issued_codes()


def test_trial_items_are_printed_and_not_scored(authenticated_client, design, bank, owner):
    enemy = min(get_selected_codes(design))
    store_records(bank, [ItemRecord("New", text="A new riddle", enemies=(enemy,))], owner, "New")
    page = post_answers(authenticated_client, design, "items", do="apply", trials="New, Q70")
    prepare_issue_request(authenticated_client, design)()

    booklet = Booklet.objects.get()
    pdf = PdfReader(io.BytesIO(get_or_render_document(booklet, DocumentType.BOOKLET, Layout())))
    assert "item by item" in page
    uses = authenticated_client.get(reverse("item-uses", args=[bank.items.get(code="New").pk]))
    assert "Trial item" in uses.text
    assert [entry.letter for entry in booklet.trial_entries.all()] == ["A", "B"]
    assert booklet.length == len(booklet.edition.difficulties) == 30
    assert not {"Q70", enemy} & get_issued_codes()["Spring"]
    assert "A new riddle" in "".join(page.extract_text() for page in pdf.pages)


def test_enemy_and_passage_constraints_apply_by_default(design, bank, owner):
    first, second, third = sorted(get_selected_codes(design))[:3]
    records = {record.code: record for record in load_records(bank.items.all())}
    neighbour = f"Q{int(third[1:]) + 1}"
    changed = [replace(records[code], passage="A story") for code in (third, neighbour)]
    store_records(bank, [*changed, replace(records[first], enemies=(second,))], owner, "Ties")
    design.refresh_from_db()

    assert not {first, second} <= get_selected_codes(design)
    assert len({third, neighbour} & get_selected_codes(design)) in (0, 2)


def test_draft_and_booklet_accuracy_are_equal(authenticated_client, design):
    prepare_issue_request(authenticated_client, design)()
    draft = authenticated_client.get(reverse("design-behaviour", args=[design.pk]))
    url = reverse("booklet-behaviour", args=[Booklet.objects.get().pk])

    assert draft.context["rows"] == authenticated_client.get(url).context["rows"]
    assert "figures are exact" in draft.text
    assert [on_target for _, on_target in draft.context["rows"]].count(False) == 4
    assert (
        authenticated_client.get(url, {"error": "1"}).context["max_bias"]
        > draft.context["max_bias"]
    )


def test_tailored_booklet_behaviour_includes_simulated_class(authenticated_client, booklet):
    simulated_class = authenticated_client.get(
        reverse("booklet-behaviour", args=[booklet.pk])
    ).context["simulated_class"]

    assert simulated_class.mean_item_count == approx(24, abs=1.5)
    assert simulated_class.mean_sem == approx(booklet.sem, abs=0.03)


@pytest.mark.parametrize("levels", [1, 3, 20])
def test_worksheet_with_guessed_difficulties_can_be_issued(authenticated_client, owner, levels):
    bank = owner.workspace.banks.create(name="Worksheet")
    guess = ItemRecord("", text="A sum", provenance=Provenance.GUESSED)
    records = [replace(guess, code=str(n), difficulty=n % levels * 4 / levels) for n in range(20)]
    store_records(bank, records, owner, "Guesses")
    design = drafts.create_design(bank, owner)
    assert (
        prepare_issue_request(authenticated_client, design)().context["booklet"].edition.provisional
    )

    assert "fixed test of 20 items" in post_answers(
        authenticated_client, design, "precision", by="sem", sem="1"
    )
    page = post_answers(authenticated_client, design, "items", exclude=bank.items.first().pk)
    assert "fixed test of 19 items" in page
    post_answers(authenticated_client, design, "precision", use="fixed", by="length", length="19")
    assert prepare_issue_request(authenticated_client, design)().context["booklet"].length == 19


def test_issued_form_titles_end_with_form_letter(bank, owner):
    groups, quotas = [Group(Target(0, 1))], (Quota("Data", 10, 10),)
    specification = DesignSpecification(
        groups, Precision(length=20), bank.scale, quotas, form_count=2
    )
    booklets = issue_proposals(owner, bank, "T" * 120, build_proposals(bank, specification))

    assert [booklet.title[-9:] for booklet in booklets] == [" (Form A)", " (Form B)"]
    for booklet in booklets:
        assert sum(record.topic == "Data" for record in load_booklet_records(booklet)) == 10
    with raises_input_error("forms_require_one_group", field="forms"):
        build_proposals(bank, replace(specification, groups=groups * 2))


def test_quota_above_length_suggests_lower_minimum(authenticated_client, design):
    drafts.save_answers(design, {"length": "50"})
    page = post_answers(
        authenticated_client, design, "items", do="add", kind="topic", topic="Data", least="200"
    )

    assert "Lower Data from 200 items to 47" in page


def test_uniform_worksheet_initial_draft_has_no_notes(owner):
    bank = owner.workspace.banks.create(name="Worksheet")
    store_records(bank, [ItemRecord(str(n), difficulty=n / 4) for n in range(20)], owner, "Even")
    (proposal,) = drafts.build_proposals(drafts.create_design(bank, owner))

    assert len(proposal.item_ids) == 20
    assert proposal.assembly.build_notes(bank.scale) == []
