"""Every text of a school has an injection payload. Pages and files must output it as text."""

import csv
import html
import io
import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from design.services import drafts
from design.services.documents import DocumentType
from itembank.formats.registry import EXPORT_FORMATS
from itembank.irt.graded.links import LinkFunction
from itembank.records import ItemRecord, Kind
from itembank.services.banks import create_bank
from itembank.services.exports import export_bank
from itembank.services.item_store import store_records
from scoring.analysis.observations import Observation
from scoring.reports.exports import SITTING_EXPORTERS
from scoring.services.returns import save_return
from scoring.services.sittings import create_sitting
from tests.support.route_client import RouteClient
from tests.support.routes import API, CLASS_STAFF, FIELDS, PAGES, STAFF, RouteCase, build_cases
from tests.support.school import INJECTION_PAYLOAD, create_school, make_text_factory

FILES = [
    *(RouteCase("booklet-pdf", STAFF,
        data={"school": INJECTION_PAYLOAD, "instructions": INJECTION_PAYLOAD},
        path={"document": document.value}) for document in DocumentType),
    *(RouteCase("sitting-export", CLASS_STAFF, data={"format": name})
        for name in SITTING_EXPORTERS),
    *(RouteCase("sitting-report", CLASS_STAFF, "POST", {"print": kind})
        for kind in ("class", "pupils")),
    *build_cases(CLASS_STAFF, "POST",
        "sitting-sheets sitting-predict class-growth pupil pupil-growth"),
    *(case for case in PAGES if (case.route, case.method) == ("sitting-compare", "POST")),
]  # fmt: skip
# Input that is echoed in forms, previews and messages.
INPUT_NAMES = (
    "q name pasted worksheet text topic title value code key username email next mode sort"
)


@pytest.fixture
def route_client(db):
    return RouteClient(create_school("Ours"))


def test_payload_is_escaped_in_graded_rubrics(db):
    school, text = create_school("Ours"), make_text_factory("Ours")
    bank = school.bank = create_bank(school.owner, text("graded"))
    parameters = {
        "discrimination": 1.5,
        "link": LinkFunction.NORMAL,
        "rubric": tuple(map(text, range(3))),
    }
    records = [
        ItemRecord(
            text(n), Kind.MARKED, text(), difficulty=b, thresholds=(b - 1, b + 1), **parameters
        )
        for n, b in enumerate(n / 5 - 1.5 for n in range(15))
    ]
    store_records(bank, records, school.owner, text())
    school.item, school.design = bank.items.first(), drafts.create_design(bank, school.owner)
    drafts.save_answers(school.design, {"by": "length", "length": "6", "use": "fixed"})
    fingerprint = drafts.compute_fingerprint(drafts.build_proposals(school.design))
    (school.booklet,) = drafts.issue_design(school.design, fingerprint, school.owner)
    school.sitting = create_sitting(school.school_class, school.booklet, school.sitting.date)
    save_return(
        school.sitting, school.pupil, Observation.from_item_scores(1, [2, 2, 1, 1, 0, 0]), None
    )
    route_client = RouteClient(school)
    assert find_routes_with_payload(route_client) >= {
        "bank-map",
        "bank-tailoring",
        "item",
        "return",
        "pupil",
    }
    for case in FILES:
        if case.route in ("pupil", "sitting-report") or case.path.get("document") == "kit":
            assert "x-mark" in extract_download_text(send_as_allowed_actor(route_client, case)), (
                case
            )


def send_as_allowed_actor(route_client, case):
    return route_client.send_with_rollback(
        next(actor for actor in ("owner", *case.allowed_actors) if actor in case.allowed_actors),
        case,
    )


def test_payload_is_escaped_in_pages_images_and_headers(route_client):
    routes = find_routes_with_payload(route_client)
    assert routes >= {"bank", "item", "design-items", "calibration", "sitting-report", "take"}


def find_routes_with_payload(route_client):
    violations, routes = [], set()
    cases = [case for case in PAGES + API + FIELDS if case.method == "GET"]
    inputs = dict.fromkeys(INPUT_NAMES.split(), INJECTION_PAYLOAD)
    for case in cases + [replace(case, data=inputs | case.data) for case in PAGES]:
        response = send_as_allowed_actor(route_client, case)
        assert response.status < 500, case
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert not re.search(r"[\r\n]|<x-mark", "".join(response.headers.values())), case
        if re.search("html|svg|xml$", response.headers.get("Content-Type", "")):
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
            if match := re.search(
                r""".{0,60}(<x-mark|1\+1"'|&amp;(lt;x-mark|quot;))""", response.text
            ):
                violations.append(f"{case.route}: {match[0]}")
            if INJECTION_PAYLOAD in html.unescape(response.text):
                routes.add(case.route)
    assert not violations, "\n".join(violations)
    return routes


def test_payload_is_escaped_in_pdfs_and_spreadsheets(route_client):
    downloads = ("sitting-blank", "calibration-xlsx", "calibration-winsteps")
    for case in FILES + [case for case in PAGES if case.route in downloads]:
        assert "x-mark" in extract_download_text(send_as_allowed_actor(route_client, case)), case
    bank = route_client.school.bank
    for name in EXPORT_FORMATS:
        file, _omissions = export_bank(bank, name, bank.scale.unit)
        assert "x-mark" in extract_text(file.name, file.data), name


def extract_download_text(response):
    assert not re.search(r"[\r\n<]|%0[AD]", response.headers["Content-Disposition"])
    return extract_text(response.headers["Content-Disposition"].rstrip('"'), response.data)


def extract_text(name, data):
    """Return the visible text of a file. Fail if the payload became markup or a formula."""
    if zipfile.is_zipfile(io.BytesIO(data)) and not name.endswith(".pdf"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        assert not any(re.search(r"^/|\.\./|[<>\r\n]", part) for part in archive.namelist())
        return "".join(extract_text(part, archive.read(part)) for part in archive.namelist())
    if name.endswith(".pdf"):
        pages = PdfReader(io.BytesIO(data)).pages
        text = "".join("".join(page.extract_text() for page in pages).split())
        assert text.count("{{7}}") == text.count(INJECTION_PAYLOAD), name
        return text
    if name.endswith(".xml"):
        root = ElementTree.fromstring(data)
        assert not [
            element for element in root.iter() if element.tag.split("}")[-1] in ("x-mark", "f")
        ], name
        return "".join(root.itertext())
    text = data.decode("utf-8-sig", errors="replace")
    if name.endswith(".csv"):
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], name
    return text
