"""Results do not depend on the language: the pseudo-locale alters every translated string."""

import re
import runpy
from pathlib import Path

import pytest
import requests
from django.urls import reverse
from django.utils import translation
from django.utils.translation.trans_real import DjangoTranslation
from rest_framework.test import RequestsClient

from btd_site.api.models import Token
from btd_site.core import i18n
from btd_site.demo.sittings import load_demonstration
from design.models import Booklet
from itembank.marking import is_correct_answer
from itembank.models import Bank, CalibrationRun
from itembank.records import ItemRecord, Kind
from scoring.models import Pupil, Return
from scoring.reports.results import load_results

PSEUDO_LANGUAGE = "de"  # also has a decimal comma
LANGUAGES = ("en-gb", PSEUDO_LANGUAGE)
PLACEHOLDER = re.compile(r"(\{[^{}]*\}|%(?:\(\w+\))?[\d.]*[a-z%]|<[^<>]*>|&\w+;)")
ACCENTS = str.maketrans("aeiouyAEIOUY", "áéíóúýÁÉÍÓÚÝ")
SCRIPT_PATH = Path(__file__).parents[1] / "docs/bank_to_measures.py"


def add_accents(message):
    parts = PLACEHOLDER.split(message.rpartition("\x04")[2])  # pgettext prefixes the context
    parts[::2] = [text.translate(ACCENTS) for text in parts[::2]]
    return f"⟦{''.join(parts)}⟧"


@pytest.fixture(autouse=True)
def pseudo_locale(monkeypatch):
    def patch_method(name):
        original = getattr(DjangoTranslation, name)

        def translate_message(catalog, *arguments):
            message = original(catalog, *arguments)
            return add_accents(message) if catalog.language() == PSEUDO_LANGUAGE else message

        monkeypatch.setattr(DjangoTranslation, name, translate_message)

    patch_method("gettext")
    patch_method("ngettext")


def test_pseudo_locale_reaches_templates_and_django_free_code(authenticated_client):
    with translation.override(PSEUDO_LANGUAGE):
        assert i18n.gettext("decimal {value}") == "⟦décímál {value}⟧"
        assert "⟦Sígn óút⟧" in authenticated_client.get(reverse("home")).text
    assert i18n.gettext("decimal") == "decimal"


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("kind", "text", "key", "answer", "expected"),
    [
        (Kind.NUMBER, "Write three quarters as a decimal.", "0.75", "3/4", False),
        (Kind.NUMBER, "Write three quarters as a decimal.", "0.75", "0,75", True),
        (Kind.NUMBER, "What is half of 1.5?", "0.75", "3/4", True),
        (Kind.TRUE_FALSE, "7 is prime.", "true", "Yes", True),
        (Kind.TRUE_FALSE, "7 is prime.", "true", "False", False),
        (Kind.MULTIPLE, "Which are even?", "AC", "a and c", True),
        (Kind.TEXT, "How long is it?", "5 cm", "5cm", True),
    ],
)
def test_marking_is_independent_of_language(language, kind, text, key, answer, expected):
    answers = tuple(key) if kind is Kind.MULTIPLE else (key,)
    with translation.override(language):
        assert is_correct_answer(ItemRecord("Q1", kind, text, answers=answers), answer) is expected


@pytest.mark.parametrize("languages", [LANGUAGES, LANGUAGES[::-1]])
@pytest.mark.parametrize("route", ["load-demonstration", "calibration-example", "example-figural"])
def test_example_is_not_duplicated_in_another_language(
    authenticated_client, run_jobs, route, languages
):
    row_counts = []
    for language in languages:
        with translation.override(language):
            assert authenticated_client.post(reverse(route), follow=True).status_code == 200
            run_jobs()
        models = (Bank, CalibrationRun, Booklet, Pupil, Return)
        row_counts.append([model.objects.count() for model in models])
    assert row_counts[0] == row_counts[1]
    assert Bank.objects.count() == 1


def test_demonstration_measures_are_independent_of_language(make_user):
    measures = []
    for language in LANGUAGES:
        with translation.override(language):
            _bank, sitting = load_demonstration(make_user(language))
            measures.append(load_results(sitting).measures.abilities.tolist())
    assert len(measures[0]) == 28
    assert measures[0] == measures[1]


def test_api_script_output_is_independent_of_language(
    transactional_db, make_user, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(requests, "Session", RequestsClient)  # calls the application in-process
    monkeypatch.setenv("BTD_URL", "http://testserver")
    monkeypatch.chdir(tmp_path)
    outputs = []
    for language in LANGUAGES:
        monkeypatch.setenv("BTD_TOKEN", Token.issue_secret(make_user(language), "Script"))
        with translation.override(language):
            runpy.run_path(SCRIPT_PATH)
        outputs.append(capsys.readouterr().out)
    assert outputs[0].count(" brytes") == 3
    assert outputs[0] == outputs[1]
