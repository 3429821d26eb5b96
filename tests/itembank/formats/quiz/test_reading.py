"""GIFT, Aiken, Moodle XML and QTI, as other programs and people write them."""

import base64
import io
import zipfile

import pytest

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank
from itembank.records import Kind, find_image_names
from tests.support.errors import raises_input_error

SVG = b'<svg viewBox="0 0 2 2"><circle r="1"/></svg>'


def read_quiz(text, name="quiz.txt"):
    return read_bank(UserFile(name, text.encode() if isinstance(text, str) else text))


def get_keys(bank):
    return [(item.kind, item.answers) for item in bank.items]


def build_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return output.getvalue()


GIFT = r"""$CATEGORY: $course$/top/Sums

// [id:s1] [tag:easy]
::Add::What is 2 + 2? {#4:0.5}

Two is {~odd =even #Yes} and prime.

Primes? {~%50%2 ~%50%3 ~%-100%4}

Is 1 \= 1?{T}

Name \\(\\frac\{1\}\{2\}\\). {=half =%50%hlaf =h*f}

Between? {#1..2}

Pair. {=a -> 1 =b -> 2}

Read carefully.

Bare $\frac{1}{2}$ {=x}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gift_reads_all_question_kinds(encoding):
    bank = read_quiz(GIFT.replace("\n", "\r\n").encode(encoding))
    assert get_keys(bank) == [
        (Kind.NUMBER, ("4",)),
        (Kind.SINGLE, ("B",)),
        (Kind.MULTIPLE, ("A", "B")),
        (Kind.TRUE_FALSE, ("true",)),
        (Kind.TEXT, ("half",)),
        (Kind.NUMBER, ("1.5",)),
    ]
    first = bank.items[0]
    assert (first.code, first.topic, first.tags, first.tolerance) == ("s1", "Sums", ("easy",), 0.5)
    assert bank.items[1].text == "Two is _____ and prime."
    assert bank.items[4].text == r"Name $\frac{1}{2}$."
    reasons = ["wildcard", "part credit", "matching", "instruction", "braces", "Feedback"]
    assert all(reason in line for reason, line in zip(reasons, bank.warnings, strict=True))
    assert "difficulty" not in bank.provided_fields


def test_duplicate_question_name_is_not_used_as_code():
    items = read_quiz("::Q::One? {T}\n\n::Q::Two? {F}\n\n::R::Three? {T}").items
    assert [item.code[:2] for item in items] == ["q-", "q-", "R"]


def test_aiken_skips_only_malformed_questions():
    bank = read_quiz(
        "E. coli is <what>?\nA. a germ\nB)a fish\nANSWER: a\n\n"
        "Skips\nA) x\nC) y\nANSWER: A\nNo key\nA) x\nB) y\nWrong key\nA) x\nB) y\nANSWER: C"
    )
    (item,) = bank.items
    assert (item.text, item.choices) == ("E. coli is <what>?", ("a germ", "a fish"))
    assert item.answers == ("A",)
    assert [line.split(" is ")[0] for line in bank.warnings] == ["Line 6", "Line 10", "Line 13"]


def test_moodle_image_names_are_scoped_per_choice():
    def build_answer(fraction, radius):
        data = base64.b64encode(SVG.replace(b'r="1"', b'r="%d"' % radius)).decode()
        return (
            f'<answer fraction="{fraction}"><text>&lt;img src="@@PLUGINFILE@@/a%20b.svg"></text>'
            f'<file name="a b.svg" path="/">{data}</file></answer>'
        )

    bank = read_quiz(
        '<quiz><question type="multichoice"><questiontext format="html"><text>Largest?</text>'
        f"</questiontext>{build_answer(0, 1)}{build_answer(100, 2)}</question>"
        '<question type="cloze"/></quiz>'
    )
    assert get_keys(bank) == [(Kind.SINGLE, ("B",))]
    assert find_image_names(bank.items[0]) == bank.images.keys()
    assert len(bank.images) == 2
    assert "Question 2 is left out" in bank.warnings[0]


def build_canvas_item(ident, kind, response, condition):
    return f"""<item ident="{ident}"><qtimetadatafield><fieldlabel>question_type</fieldlabel>
    <fieldentry>{kind}_question</fieldentry></qtimetadatafield><presentation><material>
    <mattext texttype="text/html">See &lt;img src="%24IMS-CC-FILEBASE%24/Media/a%20b.svg?x=1">
    </mattext></material>{response}</presentation><resprocessing><respcondition><conditionvar><varequal>1
    </varequal></conditionvar><setvar>0</setvar></respcondition><respcondition>
    <conditionvar>{condition}</conditionvar><setvar>100</setvar></respcondition>
    </resprocessing></item>"""


def test_canvas_package_reads_keys_and_images():
    labels = "".join(
        f'<response_label ident="{n}"><material><mattext>{n}</mattext></material></response_label>'
        for n in (1, 2, 3)
    )
    choice_template = (
        '<response_lid rcardinality="{}"><render_choice>'
        + labels
        + "</render_choice></response_lid>"
    )
    blank_template = '<response_str><render_fib fibtype="{}"/></response_str>'
    equals_two, equals_three = "<varequal>2</varequal>", "<varequal>3</varequal>"
    questions = [
        ("multiple_choice", choice_template.format("Single"), equals_two),
        (
            "multiple_answers",
            choice_template.format("Multiple"),
            f"<and><not>{equals_two}</not>{equals_three}</and>",
        ),
        ("short_answer", blank_template.format("String"), equals_two + equals_three),
        ("numerical", blank_template.format("Decimal"), "<vargte>0.1</vargte><varlte>0.3</varlte>"),
        ("calculated", blank_template.format("Decimal"), equals_two),
    ]
    quiz = "".join(build_canvas_item(number, *parts) for number, parts in enumerate(questions))
    members = {
        "export/imsmanifest.xml": '<manifest><resource type="imsqti_xmlv1p2">'
        '<file href="q/q.xml"/></resource></manifest>',
        "export/q/q.xml": f"<questestinterop>{quiz}<sourcebank_ref>b7</sourcebank_ref>"
        "</questestinterop>",
        "export/web_resources/Media/a b.svg": SVG,
    }
    bank = read_quiz(build_zip(members), "quiz.zip")
    assert get_keys(bank) == [
        (Kind.SINGLE, ("B",)),
        (Kind.MULTIPLE, ("C",)),
        (Kind.TEXT, ("2", "3")),
        (Kind.NUMBER, ("0.2",)),
    ]
    assert (bank.items[3].tolerance, len(bank.images)) == (0.1, 1)
    assert ("b7" in bank.warnings[0], "each pupil" in bank.warnings[1]) == (True, True)


def test_qti_3_removes_feedback_and_scorer_rubric():
    bank = read_quiz(
        """<qti-assessment-item identifier="q"><qti-response-declaration identifier="R"
        cardinality="single"><qti-correct-response><qti-value>A</qti-value></qti-correct-response>
        </qti-response-declaration><qti-item-body><qti-rubric-block view="scorer">It is y
        </qti-rubric-block><qti-choice-interaction response-identifier="R"><qti-prompt>Pick
        </qti-prompt><qti-simple-choice identifier="B">x</qti-simple-choice><qti-simple-choice
        identifier="A">y<qti-feedback-inline>Right</qti-feedback-inline></qti-simple-choice>
        </qti-choice-interaction></qti-item-body></qti-assessment-item>"""
    )
    (item,) = bank.items
    assert (item.text, item.choices, item.answers) == ("Pick", ("x", "y"), ("B",))
    assert len(bank.warnings) == 2


@pytest.mark.parametrize(
    ("data", "code", "values"),
    [
        ("<quiz><question>", "invalid_xml", ["line 1"]),
        ('<!DOCTYPE q [<!ENTITY a SYSTEM "other.txt">]><quiz>&a;</quiz>', "xml_entities", []),
        ("<html/>", "unsupported_format", ["<html>"]),
        ('<quiz><question type="matching"/></quiz>', "no_questions", ["matching"]),
        (build_zip({"notes.txt": "x"}), "no_questions", []),
    ],
    ids=["cut short", "entity", "other XML", "none usable", "other zip"],
)
def test_file_without_importable_questions_is_rejected(data, code, values):
    with raises_input_error(code, *values):
        read_quiz(data)
