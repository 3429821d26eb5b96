"""Every route, with every method, for every role. tests/support/routes.py lists the access."""

import ast
import re
from dataclasses import replace

import pytest

from tests.support.live_server import ROOT
from tests.support.route_client import RouteClient, find_row_ids
from tests.support.routes import ANYONE, API, FIELDS, PAGES, STAFF, iter_url_patterns
from tests.support.school import create_school

CASES = PAGES + API
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
MISSING_ID = 987_654
# Markers that each actor must never receive: see fill_school.
SECRETS = {
    "owner": "Theirs",
    "teacher": "Theirs|OursHidden",
    "designer": "Theirs|OursHidden|OursTaught",
    "colleague": "Theirs|OursHidden|OursTaught",
    "outsider": "Ours",
} | dict.fromkeys(("anonymous", "pupil", "removed"), "Ours|Theirs")
TOKEN_ROUTES = ("join", "take", "take-picture")


@pytest.fixture
def other_school(db):
    return create_school("Theirs")


@pytest.fixture
def route_client(other_school):
    return RouteClient(create_school("Ours"), other_school.owner)


def test_every_route_and_every_method_of_the_api_has_a_rule():
    routes = list(iter_url_patterns())
    assert sorted(route.name for route in routes) == sorted({case.route for case in CASES})
    served = {
        (route.name, method.upper())
        for route in routes
        for method in getattr(route.callback, "actions", ())
        if method != "head"
    }
    assert served <= {(case.route, case.method) for case in API}


def test_only_allowed_actors_can_read_or_write(route_client):
    violations = []
    for case in CASES:
        # With no id, a request is about the actor's own workspace.
        allowed = case.allowed_actors if find_row_ids(case) else case.allowed_actors | {"outsider"}
        for actor in sorted(ANYONE):
            response = route_client.send_with_rollback(actor, case)
            if actor in allowed and response.is_denied:
                violations.append(f"{case}: {actor} is refused with {response.status}")
            violations += _find_violations(case, actor, response, actor in allowed)
    assert not violations, "\n".join(violations)


def test_unlisted_methods_do_not_bypass_permissions(route_client):
    violations = []
    for route, case in {case.route: case for case in CASES}.items():
        listed = [listed_case for listed_case in CASES if listed_case.route == route]
        allowed = {actor for listed_case in listed for actor in listed_case.allowed_actors}
        allowed |= set() if all(map(find_row_ids, listed)) else {"outsider"}
        for method in set(METHODS) - {listed_case.method for listed_case in listed}:
            for actor in ANYONE - allowed:
                other = replace(case, method=method, data={})
                response = route_client.send_with_rollback(actor, other)
                violations += _find_violations(other, actor, response, is_allowed=False)
    assert not violations, "\n".join(violations)


def test_foreign_id_is_indistinguishable_from_missing_id(route_client, other_school):
    """One id at a time, in the path, the query string, the form or the body."""
    violations = []
    for case in CASES + FIELDS:
        actor = next(
            candidate
            for candidate in ("teacher", "owner", "designer")
            if candidate in case.allowed_actors
        )
        baseline = find_row_ids(case) and _normalize_response(
            route_client.send_with_rollback(actor, case)
        )
        for candidate in find_row_ids(case):
            missing = _normalize_response(
                route_client.send_with_rollback(actor, case, {candidate: MISSING_ID})
            )
            if baseline == missing:
                violations.append(f"{case}: {candidate} makes no difference")
            for foreign_rows in (
                (other_school, route_client.school.hidden)
                if actor == "teacher"
                else (other_school,)
            ):
                if row := getattr(foreign_rows, candidate.row, None):
                    response = route_client.send_with_rollback(actor, case, {candidate: row.pk})
                    violations += _find_violations(case, actor, response, is_allowed=True)
                    if _normalize_response(response) != missing:
                        violations.append(
                            f"{case}: another's {candidate} differs from a missing id"
                        )
    assert not violations, "\n".join(violations)


def test_pupil_link_exposes_no_key_or_classmate(route_client):
    take, _post, image = (case for case in PAGES if case.route in ("take", "take-picture"))
    markers = set(re.findall(r"Ours\w*", route_client.send_with_rollback("pupil", take).text))
    assert markers >= {"OursTaughtpupil5", "Ours11", "Ourspassage"}
    assert not [word for word in markers if re.search("key|notes|pupil[0-4]|Hidden", word)]
    for case in (take, image):
        guessed = replace(case, path={"token": route_client.school.attempt.token[:-1]})
        assert route_client.send_with_rollback("pupil", guessed).status == 404


def test_request_without_csrf_token_is_rejected(route_client):
    for case in CASES:
        if case.method != "GET" and case.allowed_actors <= STAFF:
            response = route_client.send_with_rollback(
                min(case.allowed_actors), case, is_forged=True
            )
            assert (response.status, response.writes) == (403, []), case


def test_views_never_use_a_models_manager():
    modules = {route.callback.__module__ for route in iter_url_patterns()}
    files = {ROOT / f"{module.replace('.', '/')}.py" for module in modules}
    files |= {*ROOT.glob("[bids]*/**/views/**/*.py"), *ROOT.glob("[bids]*/**/forms/*.py")}
    uses = [
        f"{file}:{node.lineno}"
        for file in files
        if file.exists()  # otherwise it is a library's module
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and node.attr == "objects"
    ]
    assert ROOT / "scoring/views/grid.py" in files
    assert ROOT / "scoring/forms/returns.py" in files
    assert not uses


def _find_violations(case, actor, response, is_allowed):
    if response.status >= 500:
        yield f"{case}: {actor} gets a server error"
    if not is_allowed and (response.writes or not response.is_denied):
        yield f"{case}: {actor} gets {response.status} and writes {response.writes}"
    leak = re.search(SECRETS[actor], f"{response.headers}{response.text}")
    if leak and case.route not in TOKEN_ROUTES:
        yield f"{case}: {actor} receives the marker {leak[0]}"


def _normalize_response(response):
    """Return the status, text and writes, with numbers (ids) and random tokens masked."""
    text = response.headers.get("Location", "") + response.text
    return response.status, re.sub(r"\w{64}|\d+", "0", text), response.writes
