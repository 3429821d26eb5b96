"""GIFT, Moodle's text format."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.images import get_media_type
from btd_site.core.numerals import serialize_number
from itembank.formats.collector import QuestionCollector, QuestionContext, UnsupportedQuestionError
from itembank.formats.exact_copy import serialize_copy
from itembank.formats.html.reading import BLANK, from_moodle
from itembank.formats.html.writing import render_html
from itembank.formats.keys import parse_boolean_key
from itembank.formats.quiz import credit, moodle
from itembank.formats.quiz.credit import WeightedAnswer
from itembank.formats.quiz.writing import iter_quiz_items
from itembank.marking import normalize_number_key
from itembank.records import BankContents, BankExport, ItemRecord, Kind, validate_item_count

COPY_PREFIX = "// best-test-design: "

# During parsing, escaped characters are replaced by Unicode noncharacters.
_PLACEHOLDERS = {char: chr(0xFDD0 + index) for index, char in enumerate("\\:#={}~n")}
_UNESCAPE_TABLE = {ord(code): char.replace("n", "\n") for char, code in _PLACEHOLDERS.items()}
_FORMAT = re.compile(r"\s*\[(html|markdown|plain|moodle)\]")
_WEIGHT = re.compile(r"\s*%(-?[\d.]+)%")


def read_gift(file: UserFile) -> BankContents:
    collector, topic = QuestionCollector(file), ""
    blocks = list(_iter_blocks(file.decode_lines()))
    bodies = (body for _line, _comments, body in blocks if body)
    validate_item_count(sum(not body.startswith("$CATEGORY:") for body in bodies), file.name)
    for line_number, comments, body in blocks:
        if body.startswith("$CATEGORY:"):
            category, _end, body = body.removeprefix("$CATEGORY:").partition("\n")
            topic = moodle.parse_category(category)
        if not body:
            continue
        with collector.collect_question(_("Line {line}").format(line=line_number)) as question:
            item = _parse_item(body, question)
            labels = "\n".join(line for line in comments if not line.startswith(COPY_PREFIX))
            codes, tags = (_parse_labels(kind, labels) for kind in ("id", "tag"))
            question.item = replace(item, code=next(iter(codes), item.code), topic=topic, tags=tags)
            for comment in comments:
                if comment.startswith(COPY_PREFIX):
                    question.exact_copy = comment.removeprefix(COPY_PREFIX), labels + body
    return collector.build_contents()


def _iter_blocks(source: list[str]) -> Iterator[tuple[int, list[str], str]]:
    """Yield (first line number, comments, body) for each block between blank lines."""
    start_line, comments, lines = 0, list[str](), list[str]()
    for line_number, line in enumerate([*map(str.strip, source), ""], start=1):
        if line.startswith("//"):
            comments.append(line)
        elif line:
            start_line = start_line if lines else line_number
            lines.append(line)
        elif lines or comments:
            yield start_line, comments, "\n".join(lines)
            comments, lines = [], []


def _parse_labels(kind: str, comments: str) -> tuple[str, ...]:
    labels = re.findall(rf"\[{kind}:((?:\\\]|[^]\n]){{1,200}})\]", comments)
    return tuple(label.replace(r"\]", "]").strip() for label in labels)


def _parse_item(body: str, question: QuestionContext) -> ItemRecord:
    name, body = "", re.sub(r"\\([\\:#={}~n])", lambda match: _PLACEHOLDERS[match[1]], body)
    if body.startswith("::") and "::" in body[2:]:
        name, _colons, body = body[2:].partition("::")
    if "{" not in body and "}" not in body:
        raise UnsupportedQuestionError.from_kind("description")
    parts = re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", body)
    if not parts:
        raise UnsupportedQuestionError(
            _(
                "it needs exactly one pair of braces. Put a blank line between questions and none "
                "inside one, and write a formula's braces as \\{ and \\}."
            )
        )
    before, block, after = parts.groups()
    format_match = _FORMAT.match(before)
    text_format = format_match[1] if format_match else "moodle"
    has_no_blank = after.strip() in ("", ".") and before.rstrip().endswith(("?", "."))
    stem = before if has_no_blank or not after.strip() else before + BLANK + after
    text = _convert_text(stem, text_format, question)
    block, _hashes, feedback = block.partition("####")
    question.has_feedback = bool(feedback.strip())
    item = _build_item(text, block.strip(), text_format, question)
    return replace(item, code=" ".join(name.translate(_UNESCAPE_TABLE).split()))


def _build_item(text: str, block: str, text_format: str, question: QuestionContext) -> ItemRecord:
    """Return the item for the answer `block`. Kinds are tested in the same order as in Moodle."""
    if not block:
        return ItemRecord("", Kind.MARKED, text)
    if block.startswith("#"):
        answers = _parse_answers(block[1:], question)
        numbers = [
            _parse_numeric(answer) for answer in answers if answer.credit > 0 and answer.text != "*"
        ]
        return credit.build_number_item(text, numbers, question)
    answers = _parse_answers(block, question)
    if "~" in block:
        choices = [
            answer._replace(text=_convert_text(answer.text, text_format, question))
            for answer in answers
        ]
        return credit.build_choice_item(text, choices, "=" not in block, question)
    if "=" in block and "->" in block:
        raise UnsupportedQuestionError.from_kind("matching")
    if "=" not in block and (boolean_key := parse_boolean_key(answers[0].text)):
        return ItemRecord("", Kind.TRUE_FALSE, text, answers=(boolean_key,))
    literals = [answer._replace(text=answer.text.translate(_UNESCAPE_TABLE)) for answer in answers]
    return credit.build_text_item(text, moodle.drop_wildcards(literals, question), question)


def _parse_answers(block: str, question: QuestionContext) -> list[WeightedAnswer]:
    answers = []
    for raw_answer in filter(str.strip, re.split("(?=[=~])", block)):
        text, _hash, feedback = raw_answer.lstrip("=~").partition("#")
        question.has_feedback |= bool(feedback.strip("# \n"))
        weight = 0.0 if raw_answer.startswith("~") else 100.0
        if match := _WEIGHT.match(text):
            text, weight = text[match.end() :], credit.require_number(match[1])
        answers.append(WeightedAnswer(text.strip(), weight))
    return answers


def _parse_numeric(answer: WeightedAnswer) -> WeightedAnswer:
    if ".." in answer.text:
        low, high = map(credit.require_number, answer.text.split("..", 1))
        return credit.convert_range(low, high, answer.credit)
    value, _colon, tolerance = answer.text.partition(":")
    return WeightedAnswer(value.strip(), answer.credit, credit.require_number(tolerance or "0"))


def _convert_text(text: str, text_format: str, question: QuestionContext) -> str:
    if format_match := _FORMAT.match(text):
        text, text_format = text[format_match.end() :], format_match[1]
    return from_moodle(text.translate(_UNESCAPE_TABLE), text_format, question)


def write_gift(bank: BankContents) -> BankExport:
    warnings: list[str] = []
    blocks, category = [], moodle.format_category("")
    for item, quiz_item in iter_quiz_items(bank, warnings):
        if quiz_item.kind is Kind.TEXT and any("->" in answer for answer in quiz_item.answers):
            message = _("{item} is exported as an essay: in a GIFT answer, “->” means matching.")
            warnings.append(message.format(item=item.code))
            quiz_item = replace(quiz_item, kind=Kind.MARKED)
        if category != (category := moodle.format_category(item.topic)):
            blocks.append(f"$CATEGORY: {category}")
        labels = " ".join(
            "[{}:{}]".format(kind, " ".join(label.split()).replace("]", r"\]"))
            for kind, label in [("id", item.code), *(("tag", tag) for tag in item.tags)]
        )
        stem = _render_text(quiz_item.text, bank.images)
        answers = _format_answers(quiz_item, bank.images)
        body = f"// {labels}\n::{_escape_text(item.code)}::[html]{stem}{{{answers}}}"
        blocks.append(f"{COPY_PREFIX}{serialize_copy(item, body)}\n{body}")
    return BankExport("".join(block + "\n\n" for block in blocks).encode(), tuple(warnings))


def _format_answers(item: ItemRecord, images: Mapping[str, bytes]) -> str:
    match item.kind:
        case Kind.MARKED:
            return ""
        case Kind.TRUE_FALSE:
            return item.answers[0].upper()
        case Kind.NUMBER:
            tolerance = serialize_number(item.tolerance)
            numbers = (normalize_number_key(answer) for answer in item.answers)
            return "#" + " ".join(f"={number}:{tolerance}" for number in numbers)
        case Kind.TEXT:
            texts = (_escape_text(moodle.escape_wildcards(answer)) for answer in item.answers)
            return " ".join(("=%100%" if text[:1] == "%" else "=") + text for text in texts)
    shorthands = {"100": "=", "0": "~"} if item.kind is Kind.SINGLE else {}
    prefixes = (shorthands.get(value, f"~%{value}%") for value in moodle.format_percentages(item))
    choices = zip(prefixes, item.choices, strict=True)
    return "".join(f"\n    {prefix}{_render_text(text, images)}" for prefix, text in choices) + "\n"


def _render_text(text: str, images: Mapping[str, bytes]) -> str:
    def build_url(name: str) -> str:
        if name not in images:
            return name
        return f"data:{get_media_type(name)};base64,{base64.b64encode(images[name]).decode()}"

    return _escape_text(render_html(text, build_url))


def _escape_text(text: str) -> str:
    return re.sub(r"\r\n?|\n", r"\\n", re.sub(r"[\\:#={}~]", r"\\\g<0>", text))
