import re
from datetime import date

import numpy as np
import pytest
from django.test import Client

from design.planning.plans import build_plan
from design.planning.target import Target
from design.services.booklets import issue_booklet
from itembank.services.item_store import store_records
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.onscreen.form_cache import get_test_form
from scoring.services.sittings import create_sitting


class PupilClient:
    """A pupil's browser, without scripts or cookies. In `bank`, the key of Qn is n + 1."""

    def __init__(self, attempt):
        self.url, self._attempt = attempt.get_absolute_url(), attempt
        self.items = get_test_form(attempt.test).scheme.items_by_label
        self.response = Client().get(self.url)

    @property
    def attempt(self):
        return type(self._attempt).objects.get(pk=self._attempt.pk)

    @property
    def visible_labels(self):
        return re.findall(r'name="q" value="(\w+)"', self.response.text)

    @property
    def error_code(self):
        return self.response.context["notice"].code

    def post_form(self, **fields):
        self.response = Client(enforce_csrf_checks=True).post(self.url, fields, follow=True)
        return self

    def begin_test(self):
        return self.post_form(action="begin")

    def send_answers(self, answers):
        fields = {f"answer-{label}": text for label, text in answers.items()}
        return self.post_form(action="answer", q=list(answers), **fields)

    def answer_with_ability(self, ability, labels=None):
        """Answer correctly if the difficulty is below `ability`, and "can't do" otherwise."""
        items = {label: self.items[label] for label in labels or self.visible_labels}
        answers = {
            label: item.answers[0] * (item.difficulty < ability) for label, item in items.items()
        }
        return (
            self.send_answers(answers)
            if any(answers.values())
            else self.post_form(action="cross", q=list(answers))
        )

    def complete_test(self, ability, start=None):
        self.begin_test().answer_with_ability(ability, start and [start])
        while self.visible_labels:
            self.answer_with_ability(ability)
        return self.post_form(action="finish")


@pytest.fixture
def open_screen_test(owner, school_class):
    """A function that opens a booklet on screen, and returns (sitting, attempts by pupil name)."""

    def open_sitting(booklet, **settings):
        sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
        test = open_test(owner, sitting, ScreenTestSettings(**settings))
        return sitting, list(test.attempts.order_by("pupil__name"))

    return open_sitting


@pytest.fixture
def make_pupil_client():
    return PupilClient


@pytest.fixture
def issue_records(owner):
    """A function that issues `records` as a fixed booklet in a new bank."""

    def issue_fixed_booklet(records, trials=()):
        bank = owner.workspace.banks.create(name="Mixed")
        store_records(
            bank, [*records, *(record for record, _position in trials)], owner, "For tests"
        )
        ids = dict(bank.items.values_list("code", "pk"))
        trial_positions = [(ids[record.code], follows) for record, follows in trials]
        item_ids, plan = (
            [ids[record.code] for record in records],
            build_plan(Target(0, 1), length=20),
        )
        bank.refresh_from_db()
        return issue_booklet(bank, item_ids, plan, "Mixed", owner, trials=trial_positions)

    return issue_fixed_booklet


@pytest.fixture(autouse=True)
def seeded_rng(monkeypatch):
    """Seed the generators that item selection creates with `default_rng()`."""
    default_rng, seeds = np.random.default_rng, np.random.SeedSequence(1)
    monkeypatch.setattr(
        np.random,
        "default_rng",
        lambda seed=None: default_rng(seeds.spawn(1)[0] if seed is None else seed),
    )
