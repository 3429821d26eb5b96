import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from itembank.irt.scale import Scale, Unit
from itembank.models import Bank
from itembank.records import ItemRecord, Status
from itembank.services.bulk_edits import BulkAction, edit_items
from itembank.services.coverage import compute_coverage
from itembank.services.search_index import get_search_index

READ_ROUTES = ["bank", "bank-map"]
WRITE_ROUTES = ["bank-settings", "bank-delete", "bank-worksheet", "bank-guesses", "bank-passages"]
WRITE_ROUTES += ["item-new", "bank-bulk", "picture-new"]


@pytest.fixture
def list_codes(authenticated_client, bank):
    def get_codes(**query):
        return [
            item.code
            for item in authenticated_client.get(bank.get_absolute_url(), query).context["items"]
        ]

    return get_codes


@pytest.fixture
def post_bulk_action(authenticated_client, bank):
    def post_action(action, *codes, query="", **extra_data):
        ids = list(bank.items.filter(code__in=codes).values_list("pk", flat=True))
        url = f"{reverse('bank-bulk', args=[bank.pk])}?{query}"
        return authenticated_client.post(
            url, {"action": action, "ids": ids, **extra_data}, follow=True
        )

    return post_action


def test_outsider_gets_404_and_teacher_is_read_only(bank, owner, outsider_client, make_user):
    teacher, item = Client(), bank.items.first()
    teacher.force_login(make_user("teacher", owner.workspace, "teacher"))
    read_urls = [reverse(name, args=[bank.pk]) for name in READ_ROUTES] + [item.get_absolute_url()]
    write_urls = [reverse(name, args=[bank.pk]) for name in WRITE_ROUTES]
    write_urls += [reverse(name, args=[item.pk]) for name in ("item-edit", "item-delete")]
    assert {outsider_client.post(url).status_code for url in read_urls + write_urls} == {404}
    assert {teacher.get(url).status_code for url in read_urls} == {200}
    write_urls += [reverse("bank-new"), reverse("bank-worksheet-new")]
    assert {teacher.post(url).status_code for url in write_urls} == {403}


def test_new_bank_is_empty_and_requires_unique_name(authenticated_client, bank):
    response = authenticated_client.post(reverse("bank-new"), {"name": "Sums"})
    assert response.context["form"].has_error("name", "duplicate_name")
    page = authenticated_client.post(reverse("bank-new"), {"name": "Reading"}, follow=True)
    assert "No items yet" in page.text
    assert (
        "Nothing to map"
        in authenticated_client.get(reverse("bank-map", args=[page.context["bank"].pk])).text
    )


def test_unit_and_origin_change_the_labels_only(authenticated_client, bank):
    settings = {"name": "Sums", "unit": "logit", "origin": "10,5"}
    page = authenticated_client.post(
        reverse("bank-settings", args=[bank.pk]), settings, follow=True
    )
    assert '<td class="figure">3.50' in page.text
    assert bank.items.get(code="Q0").parameters.difficulty == -7


def test_a_bank_is_deleted_only_when_confirmed(authenticated_client, bank):
    assert "141 items" in authenticated_client.get(reverse("bank-delete", args=[bank.pk])).text
    authenticated_client.post(reverse("bank-delete", args=[bank.pk]))
    assert not Bank.objects.exists()


def test_bank_with_booklet_cannot_be_deleted(authenticated_client, bank, booklet):
    assert (
        "cannot be deleted"
        in authenticated_client.post(reverse("bank-delete", args=[bank.pk])).text
    )
    assert bank.items.count() == 141


@pytest.mark.parametrize(
    "search_text", ["eleve", "МОСКВА", '"un élève"', "汉字 x1", "ρόδο", "100%"]
)
def test_search_ignores_case_and_accents_in_any_script(store_items, list_codes, search_text):
    store_items(ItemRecord("X1", text="Un Élève à Москва, 100%", answers=("汉字",), tags=("Ρόδο",)))
    assert list_codes(q=search_text) == ["X1"]


def test_filters_combine(store_items, list_codes):
    store_items(
        ItemRecord("X1", tags=("oral",), status=Status.DRAFT), ItemRecord("X2", tags=("oral2",))
    )
    assert list_codes(topic="Shape", low="0", high="2,5") == ["Q70", "Q73"]
    assert list_codes(tag="oral") == list_codes(status="draft") == ["X1"]
    assert (
        list_codes(source="none")
        == list_codes(topic="—")
        == list_codes(kind="text")
        == ["X1", "X2"]
    )


def test_ids_sort_as_numbers_and_missing_difficulties_come_last(store_items, list_codes):
    store_items(ItemRecord("A"))
    assert list_codes(sort="id")[:4] == ["A", "Q0", "Q1", "Q2"]
    assert list_codes(sort="-difficulty")[0] == list_codes(sort="-id")[0] == "Q140"
    assert list_codes(sort="-difficulty", page=3)[-1] == list_codes(page=3)[-1] == "A"
    assert list_codes(sort="topic")[:3] == ["A", "Q2", "Q5"]
    assert list_codes(sort="-added")[:2] == ["A", "Q140"]


def test_invalid_query_parameters_are_ignored(list_codes):
    assert len(list_codes(q="\0", low="inf", sort="x", page="9" * 30, tag="\0", kind="?")) == 41


@pytest.mark.parametrize("name", [*READ_ROUTES, "item-new"])
def test_query_count_is_independent_of_bank_size(authenticated_client, bank, store_items, name):
    def count_queries():
        bank.invalidate_caches()
        with CaptureQueriesContext(connection) as queries:
            authenticated_client.get(reverse(name, args=[bank.pk]), {"q": "1"})
        return len(queries)

    before = count_queries()
    store_items(*(ItemRecord(f"N1{n}", topic=f"T{n}", difficulty=-8.0) for n in range(200)))
    assert count_queries() == before


def test_bulk_edits_affect_only_selected_items(bank, post_bulk_action, list_codes):
    post_bulk_action("topic", "Q1", "Q2", value="Money")
    assert "Type the topic" in post_bulk_action("topic", "Q1").text
    post_bulk_action("add-tag", "Q1", "Q2", "Q3", value="oral")
    post_bulk_action("remove-tag", "Q2", value="oral")
    post_bulk_action("retired", "Q4")
    post_bulk_action("keep-apart", "Q5", "Q6", "Q7")
    assert list_codes(topic="Money") == ["Q1", "Q2"]
    assert list_codes(tag="oral") == ["Q1", "Q3"]
    assert list_codes(status="retired") == ["Q4"]
    assert {item.code for item in bank.items.get(code="Q6").enemies.all()} == {"Q5", "Q7"}


def test_select_all_rejects_stale_cache_version(bank, post_bulk_action):
    select_all = {"query": "low=0", "everything": "on", "cache_version": bank.cache_version}
    assert "71 items" in post_bulk_action("draft", **select_all).text
    assert "changed meanwhile" in post_bulk_action("retired", **select_all).text
    assert bank.items.filter(status="draft").count() == 71


def test_bulk_action_ignores_items_of_other_banks(authenticated_client, owner, bank):
    url = reverse("bank-bulk", args=[owner.workspace.banks.create(name="Other").pk])
    authenticated_client.post(
        url, {"action": "delete", "confirmed": "on", "ids": [bank.items.first().pk, 10**30]}
    )
    assert bank.items.count() == 141


def test_bulk_deletion_requires_confirmation_and_is_atomic(bank, post_bulk_action, booklet):
    assert "Delete 1 item?" in post_bulk_action("delete", "Q0").text
    assert (
        "Issued booklets hold"
        in post_bulk_action("delete", "Q0", booklet.entries.first().code, confirmed="on").text
    )
    assert bank.items.count() == 141
    post_bulk_action("delete", "Q0", confirmed="on")
    assert bank.items.count() == 140


def test_coverage_reports_sparse_ranges_and_topic_gaps(bank, store_items):
    bank.items.filter(parameters__difficulty__range=(1.05, 3.95)).update(status="retired")
    store_items(ItemRecord("X", topic="Algebra", difficulty=6.5))
    coverage = compute_coverage(get_search_index(bank), Scale(Unit.LOGIT))
    assert [
        (interval.low, interval.high, interval.missing_count) for interval in coverage.sparse_ranges
    ] == [(1, 4, 11), (7, 8, 3)]
    algebra, data, *_ = coverage.topics
    assert (algebra.needs_easier, algebra.needs_harder) == (True, False)
    assert (data.needs_easier, data.has_gap) == (False, True)
    # Ten items to a logit give 5 at the bank's very end, and 2.7 one logit beyond: 4 is needed.
    assert (coverage.precise_ranges[0].low, coverage.precise_ranges[-1].high) == (-7, 7)


def test_coverage_cell_count_matches_filtered_list(authenticated_client, bank, list_codes):
    row = authenticated_client.get(reverse("bank-map", args=[bank.pk])).context["page"][0]
    for interval, item_count in row.cells:
        assert len(list_codes(topic=row.topic, low=interval.low, high=interval.high)) == item_count


def test_cached_search_index_reflects_every_change_type(
    bank, store_items, post_bulk_action, list_codes, open_editor
):
    def search_codes():
        return list_codes(q="zebra", sort="id")

    assert search_codes() == []
    open_editor(bank.items.get(code="Q1"))(text="A zebra", holds="yes")
    open_editor(url=reverse("item-new", args=[bank.pk]))(text="Two zebras")
    assert search_codes() == ["Q1", "Q141"]
    store_items(ItemRecord("Q2", text="An imported zebra"))
    post_bulk_action("add-tag", "Q3", value="zebra")
    assert search_codes() == ["Q1", "Q2", "Q3", "Q141"]
    post_bulk_action("delete", "Q1", confirmed="on")
    assert search_codes() == ["Q2", "Q3", "Q141"]


def test_edit_with_stale_bank_keeps_concurrent_change_in_index(bank, owner, list_codes):
    assert list_codes(topic="New") == []
    stale_bank = Bank.objects.get()
    bank.items.filter(code="Q1").update(topic="New")
    bank.invalidate_caches()
    edit_items(owner, stale_bank, [bank.items.get(code="Q2").pk], BulkAction.TOPIC, "New")
    assert list_codes(topic="New") == ["Q1", "Q2"]


def test_large_deletions_are_jobs(
    authenticated_client, bank, post_bulk_action, run_jobs, monkeypatch
):
    for view in ("banks", "item_list"):
        monkeypatch.setattr(f"itembank.views.{view}.MAX_SYNC_DELETIONS", 1)
    post_bulk_action("delete", "Q1", "Q2", confirmed="on")
    assert bank.items.count() == 141
    run_jobs()
    assert bank.items.count() == 139
    authenticated_client.post(reverse("bank-delete", args=[bank.pk]))
    run_jobs()
    assert not Bank.objects.exists()


@pytest.mark.parametrize(
    "invalid_value", ["\0", "9" * 5000, "1e999", "-1", "$\\x{", "![](%00)", " "]
)
def test_invalid_input_causes_no_server_error(
    authenticated_client, bank, store_items, invalid_value
):
    item = store_items(ItemRecord("X", text="Why?"))
    valid_data = {
        "name": "N",
        "unit": "bryte",
        "origin": "0",
        "worksheet": "1. Why not?",
        "topic": "",
    }
    valid_data |= {
        "action": "add-tag",
        "value": "v",
        "ids": item.pk,
        "order": item.pk,
        "first": "50",
    }
    valid_data |= {
        "kind": "number",
        "status": "draft",
        "text": "Why?",
        "answers": "1",
        "trial": "1",
    }
    valid_data |= dict.fromkeys(("revision", "enemies", "tags", "standard_error", "anchor"), "")
    query = dict.fromkeys(
        ("old", "new", "version", "items", "after", "copy", "topic"), invalid_value
    )
    pages = {
        reverse("bank-settings", args=[bank.pk]): ("name", "origin"),
        reverse("bank-worksheet", args=[bank.pk]): ("worksheet", "topic"),
        reverse("bank-bulk", args=[bank.pk]): ("action", "value", "ids"),
        reverse("bank-guesses", args=[bank.pk]): ("order", "first", "anchor"),
        reverse("item-new", args=[bank.pk]): ("text", "answers", "enemies", "tags"),
        reverse("item-edit", args=[item.pk]): ("kind", "trial", "revision", "standard_error"),
        item.get_absolute_url(): (),
    }
    for url, fields in pages.items():
        assert authenticated_client.get(url, query).status_code < 500
        for field in fields:
            assert (
                authenticated_client.post(url, valid_data | {field: invalid_value}).status_code
                < 500
            )
