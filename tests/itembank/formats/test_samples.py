"""Files that other programs wrote give what their sources say, or list what is left out."""

from collections import Counter

import pytest

from btd_site.core.files import UserFile
from itembank.formats.printability import find_item_print_errors
from itembank.formats.registry import read_bank
from itembank.irt.scale import Unit


@pytest.fixture
def sample_reader(shared_directory):
    return lambda name: read_bank(
        UserFile.from_path(shared_directory / "samples" / name), Unit.LOGIT
    )


@pytest.mark.parametrize(
    ("name", "kinds", "questions_left_out"),
    [
        ("aiken/aiken_errors.txt", {"single": 2}, 4),
        (
            "gift/giftFormatPhpExamples.gift",
            {"single": 4, "text": 2, "number": 2, "true-false": 1},
            1,
        ),
        ("gift/numerical1.gift", {"number": 10}, 0),
        ("gift/escapeAll.gift", {"single": 1}, 0),
        ("gift/newlineAndLaTeX.gift", {"marked": 1}, 0),
        ("gift/tag_id_and_two_tags.gift", {"marked": 1}, 0),
        ("moodle_xml/moodle-bank-exemple.xml", {"single": 5, "number": 4, "marked": 1}, 3),
        ("moodle_xml/numerical.xml", {"number": 5}, 0),
        (
            "qti12/all_canvas_simple_1.2.xml",
            {"single": 2, "true-false": 1, "text": 1, "multiple": 1, "number": 1, "marked": 1},
            3,
        ),
    ],
)
def test_every_question_is_imported_or_reported(sample_reader, name, kinds, questions_left_out):
    bank = sample_reader(name)
    assert Counter(item.kind.value for item in bank.items) == kinds
    assert sum("is left out" in line for line in bank.warnings) == questions_left_out
    assert not any(find_item_print_errors(item, bank.images) for item in bank.items)


def test_sample_keys_images_and_difficulties_match_source(sample_reader):
    assert [item.answers for item in sample_reader("aiken/aiken_errors.txt").items] == [
        ("A",),
        ("B",),
    ]
    images = sample_reader("moodle_xml/moodle-bank-exemple.xml").images
    assert sorted(name[-3:] for name in images) == ["png", "svg"]
    (numerical,) = sample_reader("qti12/numeric_margin_error.xml").items
    assert (numerical.answers, numerical.tolerance) == (("77",), 7)
    measures = [item.difficulty for item in sample_reader("winsteps/lsat_ifile_2016.txt").items]
    assert measures == [-1.55, 0.56, 1.63, 0.16, -0.81]
    assert len(sample_reader("winsteps/made_kct_iafile.txt").items) == 14


@pytest.mark.parametrize(
    ("name", "choices", "answers"),
    [
        ("choice", 3, ("A",)),
        ("choice_multiple", 6, ("A", "D")),
        ("math", 4, ("A",)),
        ("text_entry", 0, ("York",)),
    ],
)
def test_qti_2_and_3_agree(sample_reader, name, choices, answers):
    qti2_item, qti3_item = (
        sample_reader(f"{version}/{name}.xml").items[0] for version in ("qti21", "qti30")
    )
    assert (qti2_item.text, qti2_item.choices, qti2_item.answers) == (
        qti3_item.text,
        qti3_item.choices,
        qti3_item.answers,
    )
    assert (len(qti2_item.choices), qti2_item.answers) == (choices, answers)


def test_convert_reads_unzipped_canvas_package(shared_directory, btd):
    result = btd("convert", shared_directory / "samples/qti12/test_qti_1.2_canvas", "-")
    kinds = [line.rpartition(",")[2] for line in result.out.splitlines()[1:]]
    assert kinds == ["true-false", "single", "multiple", "marked"]
    assert "instructions" in result.err
