"""Everything that is exported is imported again, and no damaged file crashes a reader."""

import io
import random
import re
import zipfile
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.images import sanitize_image
from btd_site.core.markup.html import to_html
from itembank.formats.registry import EXPORT_FORMATS, read_bank, write_bank
from itembank.irt.scale import RASCH_UNITS, Unit
from itembank.records import BankContents, ItemRecord, Kind, Provenance, Status, find_item_error
from tests.support.errors import raises_input_error

IMAGE = sanitize_image(UserFile("dot.svg", b'<svg viewBox="0 0 2 2"><circle r="1"/></svg>'))
BANK = BankContents(
    (
        ItemRecord(
            "007", Kind.NUMBER, r"What is $\frac{1}{2} + x^2$ if $x = 1$?", (), ("1.5", "-2"), 1e-8,
            topic="Sums/Algebra", tags=("Smith, 2020",), difficulty=-1.25, standard_error=0.5,
        ),
        ItemRecord(
            "a b", Kind.SINGLE, f"**Count** {{them}}: ~5 = #1\n\n![A dot]({IMAGE.name})",
            ("$a < b$", "=1+1", "It costs $5 or $6"), ("C",), enemies=("007",), difficulty=2.0,
            provenance=Provenance.GUESSED,
        ),
        ItemRecord(
            "m", Kind.MULTIPLE, "| x | y |\n|---|---|\n| 1 | 2 |", ("é", "中", "مرحبا"), ("A", "C"),
            passage="Read *this*.\nThen 2*3*4.", status=Status.RETIRED,
        ),
        ItemRecord("t", Kind.TRUE_FALSE, "- one\n- two\n\n$$y = 2$$", answers=("false",)),
        ItemRecord("w", Kind.TEXT, "Fill in: _____ & <b>", answers=("2*3", "P(A | B)", "%5%")),
        ItemRecord("e", Kind.MARKED, "Explain."),
    ),
    {IMAGE.name: IMAGE.data},
)  # fmt: skip
LOSSLESS_FORMATS = ["bank", "csv", "xlsx", "moodle", "gift", "qti"]
QUIZ_FORMATS = ["moodle", "gift", "qti"]


def export_bank(bank, name, unit=Unit.LOGIT):
    return UserFile("bank" + EXPORT_FORMATS[name], write_bank(bank, name, unit).data)


def transform_file(file, transform):
    """The file with `change` applied to its bytes, or to each member's."""
    if not file.is_zip:
        return replace(file, data=transform(file.name, file.data))
    output, source = io.BytesIO(), file.open_archive()
    with zipfile.ZipFile(output, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, transform(name, source.read(name)))
    return replace(file, data=output.getvalue())


def strip_exact_copies(name, data):
    if name.endswith(".json"):
        return b"{}"
    return re.sub(rb"// best-test-design.*\n|<besttestdesign>.*</besttestdesign>", b"", data)


characters = st.characters(exclude_categories=("C", "Zl", "Zp"))
special_tokens = st.sampled_from(
    [*"\\{}=~#:|,;\"'<>&$*%[]/@+- \n", " | ", "->", "]]>", "_x000A_", "\n\n"]
)
short_texts = (
    st.lists(characters | special_tokens, min_size=1, max_size=8)
    .map("".join)
    .map(str.strip)
    .filter(bool)
)
stems = short_texts.map("Say {}".format)
decimals = st.integers(-9000, 9000).map(lambda thousandths: thousandths / 1000)


@st.composite
def generate_items(draw):
    kind, choices = draw(st.sampled_from([kind for kind in Kind if kind is not Kind.PARTS])), ()
    if kind in (Kind.SINGLE, Kind.MULTIPLE):
        choices = tuple(draw(st.lists(stems, min_size=2, max_size=4)))
        max_key_count = 1 if kind is Kind.SINGLE else None
        keys = st.sets(st.sampled_from("ABCD"[: len(choices)]), min_size=1, max_size=max_key_count)
        answers = sorted(draw(keys))
    elif kind is Kind.TRUE_FALSE:
        answers = [draw(st.sampled_from(["true", "false"]))]
    else:
        answers = draw(
            st.lists(decimals.map(str) if kind is Kind.NUMBER else short_texts, max_size=2)
        )
    difficulty = draw(st.none() | decimals)
    return ItemRecord(
        code=draw(short_texts),
        kind=kind,
        text=draw(stems),
        choices=choices,
        answers=tuple(answers),
        tolerance=abs(draw(decimals)) if kind is Kind.NUMBER else 0.0,
        passage=draw(st.just("") | short_texts),
        topic=draw(st.just("") | short_texts),
        tags=tuple(draw(st.lists(short_texts, max_size=2))),
        enemies=tuple(draw(st.lists(short_texts, max_size=2))),
        status=draw(st.sampled_from(Status)),
        difficulty=difficulty,
        standard_error=None if difficulty is None else abs(draw(decimals)),
        provenance=draw(st.sampled_from(Provenance)),
    )


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(generate_items(), min_size=1, max_size=3, unique_by=lambda item: item.code))
def test_generated_bank_round_trips(bank):
    assert not any(map(find_item_error, bank))
    for name in LOSSLESS_FORMATS:
        assert list(read_bank(export_bank(BankContents(tuple(bank)), name)).items) == bank, name


@pytest.mark.parametrize("name", [*QUIZ_FORMATS, "bank"])
def test_round_trip_preserves_images_passages_and_difficulties(name):
    imported = read_bank(export_bank(BANK, name))
    assert (imported.items, imported.images, imported.warnings) == (BANK.items, BANK.images, ())


@pytest.mark.parametrize("name", QUIZ_FORMATS)
def test_export_without_exact_copies_preserves_rendering_and_key(name):
    def render_item(item):
        texts = (f"{item.passage}\n\n{item.text}", *item.choices)
        return [to_html(text, str) for text in texts], item.kind, item.answers, item.tolerance

    imported = read_bank(transform_file(export_bank(BANK, name), strip_exact_copies))
    assert all(item.difficulty is None for item in imported.items)
    assert list(map(render_item, imported.items)) == list(map(render_item, BANK.items))
    assert imported.images == BANK.images


@pytest.mark.parametrize("name", QUIZ_FORMATS)
def test_edited_export_imports_edit_and_original_difficulty(name):
    def edit_stem(member, data):
        return re.sub(rb"(p>|p&gt;)What is", rb"\1Work out", data)

    item = read_bank(transform_file(export_bank(BANK, name), edit_stem)).items[0]
    assert item == replace(BANK.items[0], text=BANK.items[0].text.replace("What is", "Work out"))


@pytest.mark.parametrize("unit", RASCH_UNITS)
@pytest.mark.parametrize("name", ["csv", "xlsx", "winsteps", "winsteps-control"])
def test_difficulties_round_trip_in_declared_unit(name, unit):
    other_unit = Unit.LOGIT if unit is Unit.BRYTE else Unit.BRYTE
    imported = read_bank(export_bank(BANK, name, unit), other_unit).items
    actual = {item.code: item.difficulty for item in imported if item.difficulty is not None}
    assert actual == pytest.approx({"007": -1.25, "a b": 2.0}, abs=1e-6)  # six decimals are written


@pytest.mark.parametrize("name", QUIZ_FORMATS)
def test_unexportable_items_are_reported(name):
    bank = BankContents((ItemRecord("bare"), ItemRecord("keyless", Kind.TRUE_FALSE, "So?")))
    with raises_input_error("empty_quiz"):
        write_bank(bank, name, Unit.LOGIT)
    bank = BankContents((*bank.items, ItemRecord("e", Kind.MARKED, "Explain.")))
    no_text_warning, no_key_warning = write_bank(bank, name, Unit.LOGIT).warnings
    assert ("bare" in no_text_warning, "keyless" in no_key_warning) == (True, True)


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        offset, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 5, 40])
        source_offset = rng.randrange(len(data) + 1)
        data[offset : offset + rng.choice([0, length])] = rng.choice(
            [
                b"",
                rng.randbytes(1),
                data[source_offset : source_offset + length],
                rng.choice(rb'<>{}"\;=~#').to_bytes(),
            ]
        )
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


CANVAS = b"""<questestinterop><item ident="a"><presentation><material>
<mattext texttype="text/html">&lt;p>Pick&lt;/p></mattext></material>
<response_lid ident="r"><render_choice><response_label ident="1"><material><mattext>x</mattext>
</material></response_label><response_label ident="2"><material><mattext>y</mattext></material>
</response_label></render_choice></response_lid></presentation><resprocessing><respcondition>
<conditionvar><varequal>2</varequal></conditionvar><setvar>100</setvar></respcondition>
</resprocessing></item></questestinterop>"""
READ_ONLY = {
    "aiken": UserFile("quiz.txt", b"Pick\nA) x\nB) y\nANSWER: B\n\nAgain\nA. x\nB. y\nANSWER: A"),
    "canvas": UserFile("quiz.xml", CANVAS),
    "ifile": UserFile("if.txt", b";ENTRY MEASURE ST MODLSE NAME\n     1   -1.55  1    .13 Item 1"),
}


@pytest.mark.parametrize("name", [*EXPORT_FORMATS, *READ_ONLY])
def test_corrupt_file_yields_valid_items_or_input_error(name):
    rng, file = random.Random(name), READ_ONLY.get(name) or export_bank(BANK, name)
    assert read_bank(file, Unit.LOGIT).items

    def corrupt_member(member, data):
        return corrupt_bytes(data, rng) if not file.is_zip or rng.random() < 0.3 else data

    for _ in range(40):
        for corrupt_file in (
            transform_file(file, corrupt_member),
            replace(file, data=corrupt_bytes(file.data, rng)),
        ):
            with suppress(InputError):
                actual = read_bank(corrupt_file, Unit.LOGIT).items
                assert not any(map(find_item_error, actual))
                assert len({item.code for item in actual}) == len(actual) > 0


@pytest.mark.parametrize("name", LOSSLESS_FORMATS)
def test_key_equal_to_another_choice_text_round_trips(name):
    bank = BankContents((ItemRecord("co", Kind.SINGLE, "Cobalt?", ("Ca", "C", "Co"), ("C",)),))
    assert read_bank(export_bank(bank, name), None).items[0].answers == ("C",)


def test_oversized_xlsx_cell_is_rejected():
    answers = tuple(letter * 9000 for letter in "wxyz")
    bank = BankContents((ItemRecord("wordy", Kind.TEXT, "Say it.", answers=answers),))
    with raises_input_error("cell_too_long", "32,767", "wordy"):
        export_bank(bank, "xlsx")
    assert read_bank(export_bank(bank, "csv"), None).items[0].answers == answers
