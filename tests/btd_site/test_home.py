import re
from datetime import date
from pathlib import Path

import pytest

from btd_site.core.glossary import TERMS
from btd_site.next_step import find_next_step
from design.services.drafts import create_design
from itembank.records import ItemRecord
from itembank.services.worksheets import add_worksheet
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.services.classes import create_class
from scoring.services.returns import save_returns
from scoring.services.sittings import create_sitting


def test_home_page_offers_bank_creation_to_a_new_user(authenticated_client):
    page = authenticated_client.get("/").text
    assert "Paste a worksheet" in page
    assert "Your next step" not in page


def test_next_step_for_items_without_difficulties_is_the_guess_page(authenticated_client, owner):
    bank = owner.workspace.banks.create(name="Sheet")
    assert find_next_step(owner).action == "Open the bank"
    add_worksheet(owner, bank, [ItemRecord("1", text="One?"), ItemRecord("2", text="Two?")])
    assert f'href="/banks/{bank.pk}/guesses/"' in authenticated_client.get("/").text
    assert "How hard are they?" in authenticated_client.get(find_next_step(owner).url).text


def test_next_step_follows_workflow_state(owner, bank, make_booklet):
    assert find_next_step(owner).action == "Design a test"
    create_design(bank, owner, None, "")
    assert find_next_step(owner).action == "Finish the design"
    booklet = make_booklet("Sums", sd=1.0, length=20)
    assert find_next_step(owner).action == "Print it"
    bank.designs.all().delete()
    school_class = create_class(owner, "5G", [Person("Pupil A"), Person("Pupil B")])
    sitting = create_sitting(school_class, booklet, date(2026, 1, 5))
    first, second = school_class.pupils.values_list("pk", flat=True)
    save_returns(sitting, {first: Observation(1, 20, 9)}, owner)
    assert find_next_step(owner).reason == "1 of 2 pupils are entered."
    save_returns(sitting, {}, owner, absent=[second])
    assert find_next_step(owner).url == f"/sittings/{sitting.pk}/report/"


def test_next_step_ignores_other_teachers_classes(owner, make_user, fixed_booklet):
    create_sitting(create_class(owner, "5G"), fixed_booklet, date(2026, 1, 5))
    assert find_next_step(make_user("colleague", owner.workspace, role="teacher")) is None


def test_every_term_that_a_page_links_to_is_on_the_help_page(authenticated_client):
    templates = (Path(__file__).parents[2] / "templates").rglob("*.html")
    linked = {
        key for path in templates for key in re.findall(r'% render_term "(.*?)"', path.read_text())
    }
    entries = set(re.findall(r'<div id="([\w-]+)"><dt>', authenticated_client.get("/help/").text))
    assert {"error", "sitting", "segment"} <= linked <= entries == set(TERMS)


@pytest.mark.parametrize("unit", ["bryte", "logit"])
def test_a_map_links_to_its_own_unit(authenticated_client, bank, unit):
    bank.unit = unit
    bank.save()
    assert (
        f'/help/#{unit}">About {unit}s<' in authenticated_client.get(bank.get_absolute_url()).text
    )
