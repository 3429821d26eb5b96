import struct

import pytest
from django.utils import translation

from btd_site.core import i18n
from design.printing.booklet import get_answer_options
from itembank import marking
from itembank.marking import can_mark, is_correct_answer
from itembank.records import ItemRecord, Kind
from tests.support.errors import raises_input_error

CHOICES = ("Paris", "Rome", "cab", "12")


@pytest.mark.parametrize(
    ("kind", "keys", "correct", "incorrect"),
    [
        (Kind.NUMBER, ["0.5"], ["0,5", " 1 / 2 ", ".50", "½", "=0.5"], ["5", "2/4", "1/0", "x"]),
        (Kind.NUMBER, ["-1.5"], ["−1,5", "-1 1/2", "-1½", "- 3/2", "3/-2"], ["1.5", "-11/2"]),
        (Kind.NUMBER, ["1250"], ["1,250", "1 250", "1,250.0", "1.250,0"], ["1.250", "12,50"]),
        (Kind.NUMBER, ["1.25", "23"], ["1,250", "２３"], ["1250", "2³", "nan", "9" * 400]),
        (Kind.TEXT, ["Newton's law"], ["newton’s  LAW", "Newton's law."], ["Newton", "."]),
        (Kind.TEXT, ["0.5"], ["0,5", ".50"], ["1/2", "05"]),
        (Kind.TEXT, ["1/2"], ["1/2", "½", "1 / 2"], ["2/4", "0.5"]),
        (Kind.NUMBER, ["3/4"], ["3 / 4", "0,75"], ["18/24"]),
        (Kind.TEXT, ["$11"], ["11", "$ 11", "$11.00"], ["€11", "11 cm", "$1.1", "22/2"]),
        (Kind.TEXT, ["3,50 €"], ["3.5", "€3,50"], ["350"]),
        (Kind.TEXT, ["5 cm", "1 1/2 kg"], ["5cm", "1 1/2kg"], ["5", "5 mm", "11/2 kg"]),
        (Kind.TEXT, ["café"], ["cafe\u0301"], ["cafe"]),
        (Kind.SINGLE, ["B"], ["b", "(B)", "B.", "rome"], ["A", "AB", "Paris", "2"]),
        (Kind.SINGLE, ["C"], ["c", "cab"], ["abc"]),
        (Kind.MULTIPLE, ["A", "D"], ["AD", "d, a", "a and d", "A;D"], ["A", "ABD"]),
        (Kind.TRUE_FALSE, ["false"], ["F", "False", "no"], ["true", "t", "maybe"]),
    ],
)
def test_marking_accepts_equivalent_notations(kind, keys, correct, incorrect):
    item = ItemRecord("Q", kind, choices=CHOICES, answers=tuple(keys))
    assert [
        answer for answer in [*correct, *incorrect, "", " "] if is_correct_answer(item, answer)
    ] == correct


@pytest.mark.parametrize(
    ("question", "key", "correct", "incorrect"),
    [
        (r"Work out $12 \div 4$.", "3", ["3", "3.0"], ["12/4", "3/1"]),
        (r"Work out $3 \div 4$.", "0.75", ["0.75"], ["3/4"]),
        (r"Find $\frac{3}{4}$ of a unit.", "0.75", ["0,75"], ["3/4", "¾"]),
        ("Write 75% as a decimal.", "0.75", [".75"], ["3/4"]),
        ("Solve $4x = 3$.", "0.75", ["0.75", "3/4"], ["18/24"]),
    ],
)
def test_answer_must_have_required_form(question, key, correct, incorrect):
    item = ItemRecord("Q", Kind.NUMBER, question, answers=(key,))
    assert [
        answer for answer in [*correct, *incorrect] if is_correct_answer(item, answer)
    ] == correct


def test_the_interface_language_does_not_change_a_score(monkeypatch):
    monkeypatch.setattr(i18n, "_translate", lambda message: "Dezimalzahl")
    item = ItemRecord("Q", Kind.NUMBER, "Write 75% as a decimal.", answers=("0.75",))
    assert (is_correct_answer(item, "3/4"), is_correct_answer(item, "0.75")) == (False, True)


@pytest.fixture
def install_catalog(tmp_path, settings, monkeypatch):
    def write_catalog(language, true_label, false_label):
        """Write a GNU .mo file: a header, a (length, offset) table, and the strings."""
        texts = ["", "False", "True", "Content-Type: text/plain; charset=UTF-8"]
        table, data = [], b""
        for text in [*texts, false_label, true_label]:
            table += [len(text.encode()), 76 + len(data)]
            data += text.encode() + b"\0"
        path = tmp_path / language / "LC_MESSAGES/django.mo"
        path.parent.mkdir(parents=True)
        path.write_bytes(struct.pack("<19I", 0x950412DE, 0, 3, 28, 52, 0, 0, *table) + data)

    settings.LOCALE_PATHS = [tmp_path]
    monkeypatch.setattr(i18n, "LOCALE_DIRECTORY", tmp_path)
    marking._load_boolean_aliases.cache_clear()
    yield write_catalog
    marking._load_boolean_aliases.cache_clear()


def mark_true_false(answer):
    """Return whether `answer` is correct for the key true, and for the key false."""
    items = (ItemRecord("Q", Kind.TRUE_FALSE, answers=(key,)) for key in ("true", "false"))
    return [is_correct_answer(item, answer) for item in items]


@pytest.mark.parametrize("active_language", ["en-gb", "de", "ru"])
def test_printed_true_false_labels_are_marked_in_any_language(install_catalog, active_language):
    install_catalog("de", "Wahr", "Falsch")
    install_catalog("ru", "Верно", "Неверно")
    labels = []
    for language in ("en-gb", "de", "ru"):
        with translation.override(language):
            labels += get_answer_options(ItemRecord("Q", Kind.TRUE_FALSE))
    assert labels == ["True", "False", "Wahr", "Falsch", "Верно", "Неверно"]
    with translation.override(active_language):
        marks = [mark_true_false(answer) for answer in [*labels, "WAHR.", "falsch", "W", "н"]]
    assert marks == [[True, False], [False, True]] * 5


def test_translation_does_not_override_english_or_add_ambiguous_initial(install_catalog):
    install_catalog("sv", "Sant", "Falskt")
    install_catalog("id", "Benar", "Salah")
    install_catalog("sq", "E vërtetë", "Të rreme")
    assert mark_true_false("S") == [False, False]
    assert mark_true_false("T") == mark_true_false("Sant") == [True, False]
    assert mark_true_false("Salah") == [False, True]


def test_tolerance_bounds_are_inclusive():
    item = ItemRecord("Q", Kind.NUMBER, answers=("1",), tolerance=0.1)
    assert [is_correct_answer(item, answer) for answer in ("0.9", "1.1", "1.101")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("item", [ItemRecord("Q7"), ItemRecord("Q7", Kind.MARKED, answers=("x",))])
def test_marking_item_without_key_raises_error(item):
    assert not can_mark(item)
    with raises_input_error("missing_key", "Q7"):
        is_correct_answer(item, "x")
