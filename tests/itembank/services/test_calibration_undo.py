import pytest
from django.urls import reverse

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank
from itembank.records import ItemRecord
from itembank.services.bulk_edits import BulkAction, delete_items, edit_items
from itembank.services.imports import import_items
from itembank.services.item_store import load_records, store_records
from tests.support.graded_banks import build_responses_csv

LOGISTIC_CSV = b"item,a,b1,b2,link\nG,1.5,-1,1,logistic\n"


@pytest.fixture
def adopted_run(upload_responses, post_run_action, simulate_scores, owner):
    """A run that has added 20 items to an empty bank."""
    run = upload_responses(simulate_scores(100), owner.workspace.banks.create(name="Empty"))
    post_run_action(run, "questions")
    post_run_action(run, "adopt", add_new="on")
    return run


def import_logistic_item(owner, bank):
    bank.refresh_from_db()
    import_items(owner, bank, read_bank(UserFile("items.csv", LOGISTIC_CSV)), "items.csv")
    bank.refresh_from_db()


def test_undo_keeps_each_added_item_that_was_edited(adopted_run, post_run_action, owner):
    bank = adopted_run.bank
    ids = dict(bank.items.values_list("code", "pk"))
    edit_items(owner, bank, [ids["Q50"]], BulkAction.TOPIC, "Algebra")
    edit_items(owner, bank, [ids["Q52"]], BulkAction.ADD_TAG, "autumn")
    edit_items(owner, bank, [ids["Q54"]], BulkAction.STATUS, "draft")
    edit_items(owner, bank, [ids["Q56"], ids["Q58"]], BulkAction.MARK_ENEMIES)
    store_records(bank, [ItemRecord("Q60", text="Why?")], owner, "", {"text"})
    bank.items.filter(code="Q62").update(code="Renamed")
    page = post_run_action(adopted_run, "undo")
    records = load_records(bank.items.order_by("code"))
    assert [record.code for record in records] == [*(f"Q{n}" for n in range(50, 62, 2)), "Renamed"]
    assert (records[0].topic, records[1].tags) == ("Algebra", ("autumn",))
    assert {record.difficulty for record in records} == {None}
    assert "put back as they were" not in page
    assert "Items that it had added, now removed: 13 (Q64, " in page
    assert "edited or used since: 7 (Q50, " in page


def test_bank_emptied_by_undo_accepts_graded_items(adopted_run, post_run_action, owner):
    post_run_action(adopted_run, "undo")
    import_logistic_item(owner, adopted_run.bank)
    assert adopted_run.bank.model == "graded"


def test_undo_clears_link_of_graded_bank_without_parameters(
    upload_responses, post_run_action, owner
):
    bank = owner.workspace.banks.create(name="Essays", model="graded")
    run = upload_responses(build_responses_csv(200, item_slice=slice(18, None)), bank)
    post_run_action(
        run, "questions", stance="afresh", design="fixed", method="marginal", link="normal"
    )
    post_run_action(run, "adopt", add_new="on")
    bank.refresh_from_db()
    assert bank.link == "normal"
    post_run_action(run, "undo")
    import_logistic_item(owner, bank)
    assert bank.link == "logistic"


@pytest.mark.parametrize("operation", ["delete", "clear"])
def test_link_is_cleared_with_last_parameters(graded_bank, owner, authenticated_client, operation):
    first, *others = graded_bank.items.all()
    for items, expected_link in ((others, "normal"), ([first], "")):
        if operation == "delete":
            delete_items(owner, graded_bank, [item.pk for item in items])
        else:
            records = [ItemRecord(item.code) for item in items]
            store_records(graded_bank, records, owner, "", {"difficulty"})
        graded_bank.refresh_from_db()
        assert graded_bank.link == expected_link
    assert (
        'name="link"' in authenticated_client.get(reverse("item-new", args=[graded_bank.pk])).text
    )
