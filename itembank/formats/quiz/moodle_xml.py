"""Read and write Moodle XML, including images and formulas."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from html import escape
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import serialize_number
from itembank.formats.collector import (
    QuestionCollector,
    QuestionContext,
    UnsupportedQuestionError,
    decode_base64,
)
from itembank.formats.exact_copy import serialize_copy
from itembank.formats.html.reading import from_moodle
from itembank.formats.html.writing import render_html, sanitize_xml_text
from itembank.formats.quiz import credit, moodle
from itembank.formats.quiz.credit import WeightedAnswer
from itembank.formats.quiz.writing import iter_quiz_items
from itembank.marking import normalize_number_key
from itembank.records import BankContents, BankExport, ItemRecord, Kind, validate_item_count

COPY_TAG = "besttestdesign"  # Moodle skips elements that it does not know
FILE_URL_PREFIX = "@@PLUGINFILE@@"

_TYPES = {
    Kind.TEXT: "shortanswer",
    Kind.NUMBER: "numerical",
    Kind.SINGLE: "multichoice",
    Kind.MULTIPLE: "multichoice",
    Kind.TRUE_FALSE: "truefalse",
    Kind.MARKED: "essay",
}


def read_moodle_xml(file: UserFile, quiz: Element) -> BankContents:
    collector, topic = QuestionCollector(file), ""
    entries = quiz.findall("question")
    validate_item_count(sum(entry.get("type") != "category" for entry in entries), file.name)
    for entry in entries:
        if entry.get("type") == "category":
            topic = moodle.parse_category(_get_text(entry, "category/text"))
            continue
        name = _get_text(entry, "name/text")
        with collector.collect_question(collector.format_location(name)) as question:
            code = _get_text(entry, "idnumber") or " ".join(name.split())
            tags = (*filter(None, (_get_text(tag, "text") for tag in entry.findall("tags/tag"))),)
            question.item = replace(_parse_item(entry, question), code=code, topic=topic, tags=tags)
            paths = ("generalfeedback/text", "answer/feedback/text", "hint/text")
            feedback = (element.text or "" for path in paths for element in entry.findall(path))
            question.has_feedback = any(map(str.strip, feedback))
            if (copy := entry.find(COPY_TAG)) is not None:
                entry.remove(copy)
                question.exact_copy = copy.text or "", entry
    return collector.build_contents()


def _get_text(parent: Element, path: str) -> str:
    return parent.findtext(path, "").strip()


def _parse_item(entry: Element, question: QuestionContext) -> ItemRecord:
    kind = entry.get("type", "")
    if kind not in _TYPES.values():
        raise UnsupportedQuestionError.from_kind(kind)
    stem = entry.find("questiontext")
    text_format = "html" if stem is None else stem.get("format", "html")
    text = _convert_text(stem, text_format, question)
    if _get_text(entry, "image"):
        question.add_warning(
            _("its picture is in the Moodle 1 format. Export it from a newer Moodle.")
        )
    elements = entry.findall("answer")
    answers = [
        WeightedAnswer(_get_text(node, "text"), credit.require_number(node.get("fraction", "0")))
        for node in elements
    ]
    match kind:
        case "multichoice":
            choices = [
                answer._replace(text=_convert_text(element, text_format, question))
                for answer, element in zip(answers, elements, strict=True)
            ]
            is_multiple = _get_text(entry, "single").lower() in ("false", "0")
            return credit.build_choice_item(text, choices, is_multiple, question)
        case "truefalse":
            correct_answers = {answer.text.lower() for answer in answers if answer.credit > 0}
            if len(correct_answers) != 1:
                raise UnsupportedQuestionError(_("no answer is marked as right."))
            return ItemRecord("", Kind.TRUE_FALSE, text, answers=tuple(correct_answers))
        case "shortanswer":
            if _get_text(entry, "usecase") == "1":
                question.add_warning(_("its answer was case-sensitive, and now is not."))
            return credit.build_text_item(text, moodle.drop_wildcards(answers, question), question)
        case "numerical":
            if unit := _get_text(entry, "units/unit/unit_name"):
                question.add_warning(
                    _("the unit “{unit}” is not in the key.").format(unit=unit[:40])
                )
            numbers = [
                answer._replace(
                    tolerance=credit.require_number(_get_text(node, "tolerance") or "0")
                )
                for answer, node in zip(answers, elements, strict=True)
                if answer.text != "*"
            ]
            return credit.build_number_item(text, numbers, question)
    notes = _convert_text(entry.find("graderinfo"), "html", question)
    return ItemRecord("", Kind.MARKED, text, answers=(notes,) if notes else ())


def _convert_text(element: Element | None, default_format: str, question: QuestionContext) -> str:
    if element is None:
        return ""
    question.load_image = partial(_load_image, element)
    text_format = element.get("format", default_format)
    return from_moodle(element.findtext("text", ""), text_format, question)


def _load_image(element: Element, url: str) -> bytes | None:
    """Return the file at `url` in `element`. Two choices may each have their own 'image.png'."""
    for file in element.findall("file"):
        if url == FILE_URL_PREFIX + file.get("path", "/") + file.get("name", ""):
            return decode_base64(file.text or "")
    return None


def write_moodle_xml(bank: BankContents) -> BankExport:
    warnings: list[str] = []
    parts, category = [], moodle.format_category("")
    for item, quiz_item in iter_quiz_items(bank, warnings):
        if category != (category := moodle.format_category(item.topic)):
            category_element = Element("question", type="category")
            _add_text(category_element, "category", category)
            parts.append(_serialize_element(category_element))
        entry = _build_question_element(quiz_item, bank.images)
        copy = serialize_copy(item, entry)  # first, so that the digest excludes COPY_TAG
        SubElement(entry, COPY_TAG).text = copy
        parts.append(_serialize_element(entry))
    document = ['<?xml version="1.0" encoding="UTF-8"?>', "<quiz>", *parts, "</quiz>", ""]
    return BankExport("\n".join(document).encode(), tuple(warnings))


def _serialize_element(entry: Element) -> str:
    indent(entry)
    return tostring(entry, encoding="unicode")


def _build_question_element(item: ItemRecord, images: Mapping[str, bytes]) -> Element:
    entry = Element("question", type=_TYPES[item.kind])
    _add_text(entry, "name", item.code)
    _add_html(entry, "questiontext", item.text, images)
    SubElement(entry, "idnumber").text = sanitize_xml_text(item.code)
    SubElement(entry, "defaultgrade").text = "1"
    match item.kind:
        case Kind.SINGLE | Kind.MULTIPLE:
            SubElement(entry, "single").text = str(item.kind is Kind.SINGLE).lower()
            SubElement(entry, "shuffleanswers").text = "false"
            SubElement(entry, "answernumbering").text = "ABCD"
            for text, percentage in zip(item.choices, moodle.format_percentages(item), strict=True):
                _add_html(entry, "answer", text, images).set("fraction", percentage)
        case Kind.TRUE_FALSE:
            for key in ("true", "false"):
                _add_text(entry, "answer", key, fraction="100" if key in item.answers else "0")
        case Kind.TEXT:
            for answer in item.answers:
                _add_text(entry, "answer", moodle.escape_wildcards(answer), fraction="100")
        case Kind.NUMBER:
            for answer in item.answers:
                element = _add_text(entry, "answer", normalize_number_key(answer), fraction="100")
                SubElement(element, "tolerance").text = serialize_number(item.tolerance)
        case Kind.MARKED:
            notes = "".join(f"<p>{escape(note)}</p>" for note in item.answers)
            _add_text(entry, "graderinfo", notes, format="html")
    if item.tags:
        tags = SubElement(entry, "tags")
        for tag in item.tags:
            _add_text(tags, "tag", tag)
    return entry


def _add_text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = sanitize_xml_text(text)
    return element


def _add_html(parent: Element, tag: str, text: str, images: Mapping[str, bytes]) -> Element:
    image_names: dict[str, None] = {}

    def build_url(name: str) -> str:
        image_names[name] = None
        return f"{FILE_URL_PREFIX}/{name}"

    element = _add_text(parent, tag, render_html(text, build_url), format="html")
    for name in filter(images.__contains__, image_names):
        file = SubElement(element, "file", name=name, path="/", encoding="base64")
        file.text = base64.b64encode(images[name]).decode()
    return element
