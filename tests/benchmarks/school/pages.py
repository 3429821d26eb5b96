"""Every page and API route that accepts GET, timed in the large and the small school.

The URLs come from the URL configuration, so a new page is timed without being listed here.
"""

from dataclasses import replace

from django.db import connection
from django.urls import NoReverseMatch, get_resolver, reverse

from itembank.models import Bank, Item
from itembank.services.items import compute_revision, load_record, update_item
from tests.benchmarks.measuring import select_fastest, time_call
from tests.benchmarks.rows import BenchmarkCheck, BenchmarkRow
from tests.benchmarks.school.database import call_in_both_schools

SEARCH = "?q=what+is"
QUERIES = {"bank": (SEARCH, "?tag=set+3&status=active&sort=-id", "?page=20")}
FIXED_PARAMETERS = {"number": 4}
SLOWEST_ROW_COUNT = 3


def time_pages(all_rows):
    rounds = [call_in_both_schools(_time_urls) for _ in range(3)]
    for is_api, kind in ((False, "page"), (True, "route")):
        rows = []
        for name in rounds[0][0]:
            if name.startswith("api-") == is_api:
                small, large = (
                    select_fastest(round_costs[index][name] for round_costs in rounds)
                    for index in (0, 1)
                )
                check = BenchmarkCheck(f"queries: {large.result} and {small.result}")
                check = replace(check, is_satisfied=large.result <= small.result)
                rows.append(
                    BenchmarkRow(f"{kind} {name}", large, "with a tenth", small, None, 2, check)
                )
        rows.sort(key=lambda row: (row.is_goal_met, -row.time_ratio))
        row_count = (
            len(rows) if all_rows else sum(not row.is_goal_met for row in rows) + SLOWEST_ROW_COUNT
        )
        yield from rows[:row_count]
        if rest := rows[row_count:]:
            slowest = max(rest, key=lambda row: row.cost.seconds)
            name = slowest.label.removeprefix(f"{kind} ")
            yield replace(slowest, label=f"slowest of {len(rest)} more {kind}s: {name}")


def iter_urls(school):
    values = school.ids | FIXED_PARAMETERS
    for name, (forms, *_) in get_resolver().reverse_dict.items():
        if isinstance(name, str) and values.keys() >= set(parameters := forms[0][1]):
            try:
                url = reverse(name, kwargs={key: values[key] for key in parameters})
            except NoReverseMatch:
                continue
            for query in ("", *QUERIES.get(name, ())):
                yield name + query, url + query


def _time_urls(school):
    owner, client = school.sign_in()

    def measure_url_cost(url, setup=lambda: None):
        """Return a Cost whose `result` is the query count."""

        def fetch_page():
            queries = []

            def count_query(execute, *arguments):
                queries.append(None)
                return execute(*arguments)

            with connection.execute_wrapper(count_query):
                client.get(url).getvalue()
            return len(queries)

        return time_call(fetch_page, 3, setup)

    def edit_item():
        item = Item.objects.get(pk=school.ids["item_id"])
        old = load_record(item)
        update_item(owner, item, replace(old, topic=f"{old.topic}."), compute_revision(old))

    costs = {
        name: measure_url_cost(url)
        for name, url in iter_urls(school)
        if client.get(url).status_code == 200
    }
    bank = Bank.objects.get(pk=school.ids["bank_id"])
    for change, setup in (("an edit", edit_item), ("an import", bank.invalidate_caches)):
        for query in ("", SEARCH):
            costs[f"bank{query}, first after {change}"] = measure_url_cost(
                bank.get_absolute_url() + query, setup
            )
    return costs
