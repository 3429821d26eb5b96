import html
import io
from datetime import date

import pytest
from django.test import Client
from django.utils.html import strip_tags
from pypdf import PdfReader

from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.models import Sitting
from scoring.services.classes import add_pupils
from scoring.services.returns import save_returns


@pytest.fixture
def school_class(owner):
    """Twelve pupils: "Pupil 00" has the id "00", and so on."""
    created = owner.workspace.classes.create(name="7B")
    add_pupils(created, [Person(f"Pupil {n:02}", f"{n:02}") for n in range(12)])
    return created


@pytest.fixture
def make_sitting(owner, school_class):
    """A sitting in which the class's first pupils, by name, hand in these triples."""

    def create_sitting(booklet, triples, month=1, group=school_class):
        day = date(2026, month, 15)
        sitting = Sitting.objects.create(school_class=group, booklet=booklet, date=day)
        pupils = group.pupils.values_list("pk", flat=True)
        observations = (
            entry if isinstance(entry, Observation) else Observation(*entry) for entry in triples
        )
        save_returns(sitting, dict(zip(pupils, observations, strict=False)), owner)
        return sitting

    return create_sitting


@pytest.fixture
def sitting(make_sitting, booklet, school_class):
    """Ten pupils who rise evenly, "Pupil 10" absent, and "Pupil 11" not entered."""
    created = make_sitting(booklet, [(1 + 4 * n, 24 + 4 * n, 12) for n in range(10)])
    created.absent.add(school_class.pupils.get(code="10"))
    return created


@pytest.fixture
def colleague_client(make_user, owner):
    """A client signed in as a teacher of the same school, with no class yet."""
    client = Client()
    client.user = make_user("colleague", owner.workspace, role="teacher")
    client.force_login(client.user)
    return client


@pytest.fixture
def pdf_pages():
    """The text of each page of a response."""

    def read_pages(response):
        assert response["Content-Type"] == "application/pdf", response.content
        pages = PdfReader(io.BytesIO(response.getvalue())).pages
        return [" ".join(page.extract_text().split()) for page in pages]

    return read_pages


@pytest.fixture
def page_text():
    """What a response's page says, as plain text."""
    return lambda response: " ".join(
        html.unescape(strip_tags(response.text.replace("<", " <"))).split()
    )
