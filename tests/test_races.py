"""A second request arrives while the first has written and not yet committed.

SQLite makes the second wait at its first write. PostgreSQL waits only on an explicit lock.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction
from django.db.models import Max

from btd_site.core.models import AuditLogEntry
from scoring.models import Return
from tests.support.live_server import wait_until
from tests.support.route_client import RouteClient
from tests.support.routes import OWNERS, RETURNS, SITTING, RouteCase, RowId
from tests.support.school import create_school


def build_case(route, path=None, method="POST", **data):
    return RouteCase(route, OWNERS, method, data, path or {})


SPARE_BOOKLET, SPARE_CLASS = RowId("spare_booklet"), RowId("spare_class")
ABSENTEE = {"pupil_id": RowId("absentee")}
REQUESTS = {
    "enter": build_case("return-save", ABSENTEE, mode="totals", revision=0, score=7),
    "enter many": build_case("api-returns-list", sitting=SITTING, returns=RETURNS),
    "score": build_case("booklet-score", name="Ann", score=5, sitting=""),
    "submit": build_case("take", {"token": lambda school: school.attempt.token}, action="finish"),
    "correct key": build_case("booklet-editions", {"?position": 4, "?key": "B"}, number=2),
    "delete sitting": build_case("sitting-delete"),
    "erase": build_case("pupil-erase", ABSENTEE),
    "add pupil": build_case("class", {"class_id": SPARE_CLASS}, pasted="Ann"),
    "delete class": build_case("class-delete", {"class_id": SPARE_CLASS}),
    "add sitting": build_case("sitting-new", booklet=SPARE_BOOKLET, school_class=SPARE_CLASS,
        date="2026-09-01"),
    "delete booklet": build_case("booklet-delete", {"booklet_id": SPARE_BOOKLET}),
    "levels": build_case("bank-levels", name0="Secure", cut0=1),
    "add item": build_case("api-items-list", bank=RowId("spare_bank"), text="Why?", answers=["So"]),
    "delete bank": build_case("bank-delete", {"bank_id": RowId("spare_bank")}),
    "edit item": build_case("api-items-detail", {"item_id": RowId("spare_item")}, "PATCH",
        topic="New"),
    "delete item": build_case("item-delete", {"item_id": RowId("spare_item")}),
    "issue": build_case("api-booklets-list", design=RowId("design")),
    "delete design": build_case("design-delete"),
    "adopt": build_case("calibration-adopt", add_new="on"),
    "delete run": build_case("calibration-delete"),
    "demonstration": build_case("load-demonstration"),
}  # fmt: skip
DUPLICATED_REQUESTS = [
    "enter", "enter many", "score", "submit", "correct key", "add pupil", "levels", "issue",
    "adopt", "demonstration", "delete sitting", "delete bank",
]  # fmt: skip
CONFLICTING_PAIRS = [
    ("correct key", "enter"), ("correct key", "score"), ("submit", "enter"), ("erase", "enter"),
    ("delete sitting", "enter"), ("delete sitting", "submit"), ("delete class", "add pupil"),
    ("delete class", "add sitting"), ("delete booklet", "add sitting"), ("delete bank", "add item"),
    ("delete item", "edit item"), ("delete design", "issue"), ("delete run", "adopt"),
]  # fmt: skip


@pytest.fixture
def race(transactional_db, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, settings.CONCURRENCY_MIDDLEWARE]
    route_client = RouteClient(create_school("Ours"))

    def send_second(case, statements):
        def record_statement(execute, sql, *rest):
            statements.append(sql)
            return execute(sql, *rest)

        try:
            with connection.execute_wrapper(record_statement):
                return route_client.send_request("owner", case)
        finally:
            connection.close()

    def is_blocked(statements):
        if connection.vendor == "sqlite":
            return any(
                sql.startswith(("BEGIN", "UPDATE", "INSERT", "DELETE")) for sql in statements
            )
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_locks WHERE NOT granted"
                " AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            return cursor.fetchone()

    def run_race(first, second):
        """Return the row counts by model, taken after the `first` request."""
        # Foreign keys are checked at the commit, so the first request may be the one to fail.
        with ThreadPoolExecutor() as executor, suppress(IntegrityError), transaction.atomic():
            assert route_client.send_request("owner", REQUESTS[first]).status_code < 400
            row_counts, statements = count_rows(), []
            future = executor.submit(send_second, REQUESTS[second], statements)
            wait_until(lambda: future.done() or is_blocked(statements))
        assert future.result().status_code < 500
        return row_counts

    return run_race


def count_rows():
    models = [model for model in apps.get_models() if model is not AuditLogEntry]
    return {model.__name__: model.objects.count() for model in models}


@pytest.mark.parametrize("name", DUPLICATED_REQUESTS)
def test_duplicate_concurrent_request_is_applied_once(race, name):
    assert race(name, name) == count_rows()


@pytest.mark.parametrize(
    ("first", "second"), CONFLICTING_PAIRS + [pair[::-1] for pair in CONFLICTING_PAIRS]
)
def test_conflicting_requests_do_not_fail_and_leave_returns_on_latest_edition(race, first, second):
    race(first, second)
    editions = Return.objects.annotate(newest=Max("edition__booklet__editions__number"))
    assert all(
        number == latest for number, latest in editions.values_list("edition__number", "newest")
    )
