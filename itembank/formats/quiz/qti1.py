"""QTI 1.2, as Canvas exports it."""

from dataclasses import replace
from itertools import starmap
from xml.etree.ElementTree import Element

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, serialize_number
from itembank.formats.collector import QuestionCollector, QuestionContext, UnsupportedQuestionError
from itembank.formats.html.reading import BLANK, from_html, from_plain
from itembank.formats.quiz import credit
from itembank.formats.quiz.credit import WeightedAnswer
from itembank.records import ItemRecord, Kind

_UNSUPPORTED = {
    "text_only_question": "description",
    "calculated_question": "calculated",
    "matching_question": "matching",
    "file_upload_question": "file upload",
}


def read_quiz(root: Element, collector: QuestionCollector) -> None:
    for reference in root.iter("sourcebank_ref"):
        message = _("Questions drawn from the bank {bank}, which a quiz's export does not hold.")
        collector.warnings.append(message.format(bank=(reference.text or "").strip()[:40]))
    for entry in root.iter("item"):
        location = collector.format_location(entry.get("title", ""))
        with collector.collect_question(location) as question:
            code = entry.get("ident", "").strip()
            question.item = replace(_parse_item(entry, question), code=code)
            question.has_feedback = entry.find("itemfeedback") is not None


def _parse_item(entry: Element, question: QuestionContext) -> ItemRecord:
    metadata = {
        node.findtext("fieldlabel", "").strip(): node.findtext("fieldentry", "").strip()
        for node in entry.iter("qtimetadatafield")
    }
    kind = metadata.get("question_type", "")
    if kind in _UNSUPPORTED:
        raise UnsupportedQuestionError.from_kind(_UNSUPPORTED[kind])
    presentation = entry.find("presentation")
    if presentation is None:
        raise UnsupportedQuestionError(_("it has no wording."))
    nodes = (node for node in presentation.iter() if node.tag != "response_label")
    response = credit.require_single_part([node for node in nodes if node.tag[:9] == "response_"])
    ident, labels = response.get("ident", ""), list(response.iter("response_label"))
    # A blank or dropdown has its name in its own <material>, and appears in the text as [name].
    is_cloze = kind in ("fill_in_multiple_blanks_question", "multiple_dropdowns_question")
    skipped = {response} if is_cloze else set(labels)
    text = _convert_material(presentation, question, skipped)
    if is_cloze:
        text = text.replace(f"[{ident.removeprefix('response_')}]", BLANK)
    rules = _find_scoring_conditions(entry)
    credits: dict[str, float] = {}
    for condition, points in rules:
        for value in _find_values(condition):
            credits[value] = max(points, credits.get(value, 0))
    if kind == "fill_in_multiple_blanks_question":
        texts = ("".join(label.itertext()).strip() for label in labels)
        return credit.build_text_item(text, [WeightedAnswer(key, 1) for key in texts], question)
    if response.find("render_choice") is not None:
        answers = [
            WeightedAnswer(
                _convert_material(label, question, set()), credits.get(label.get("ident", ""), 0)
            )
            for label in labels
        ]
        cardinality = response.get("rcardinality", "").lower()
        if cardinality == "ordered":
            raise UnsupportedQuestionError.from_kind("ordering")
        item = credit.build_choice_item(text, answers, cardinality == "multiple", question)
        return credit.as_true_false(item)
    if (field := response.find("render_fib")) is None:
        raise UnsupportedQuestionError.from_kind(kind or response.tag)
    if kind == "essay_question" or (not kind and not rules):
        return ItemRecord("", Kind.MARKED, text)
    if response.tag == "response_num" or field.get("fibtype", "String") != "String":
        numbers = [answer for rule in rules for answer in _parse_numeric_answers(*rule)]
        return credit.build_number_item(text, numbers, question)
    return credit.build_text_item(text, list(starmap(WeightedAnswer, credits.items())), question)


def _convert_material(parent: Element, question: QuestionContext, skipped: set[Element]) -> str:
    parts = []
    for child in parent:
        if child.tag in ("mattext", "matemtext"):
            convert = from_html if "html" in child.get("texttype", "") else from_plain
            parts.append(convert("".join(child.itertext()), question))
        elif child.tag == "matimage":
            url = child.get("uri") or "data:;base64," + (child.text or "")
            parts.append(f"![]({question.import_image(url)})")
        elif child.tag in ("mataudio", "matvideo", "matapplet", "matapplication"):
            question.add_warning(_("its <{tag}> element cannot be printed.").format(tag=child.tag))
        elif child not in skipped:
            parts.append(_convert_material(child, question, skipped))
    return "\n\n".join(filter(None, parts))


def _find_scoring_conditions(entry: Element) -> list[tuple[Element, float]]:
    """Return (condition, points) for each rule that awards points. QTI 1.2 has no explicit key."""
    return [
        (condition, points)
        for rule in entry.iter("respcondition")
        for condition in rule.findall("conditionvar")
        for assignment in rule.findall("setvar")
        if assignment.get("action", "Set") in ("Set", "Add")
        and "incorrect" not in assignment.get("varname", "").lower()
        and is_number(assignment.text or "")
        and (points := credit.require_number(assignment.text)) > 0
    ]


def _find_values(condition: Element) -> list[str]:
    if condition.tag == "varequal":
        return [(condition.text or "").strip()]
    return [value for part in condition if part.tag != "not" for value in _find_values(part)]


def _parse_numeric_answers(condition: Element, points: float) -> list[WeightedAnswer]:
    lows, highs = (
        [credit.require_number(node.text) for node in condition.iter() if node.tag in tags]
        for tags in (("vargte", "vargt"), ("varlte", "varlt"))
    )
    if len(lows) != len(highs):
        reason = _("it accepts an unbounded range of numbers, which a key cannot express.")
        raise UnsupportedQuestionError(reason)
    ranges = [credit.convert_range(*bounds, points) for bounds in zip(lows, highs, strict=True)]
    values = map(credit.require_number, _find_values(condition))
    return ranges + [WeightedAnswer(serialize_number(value), points) for value in values]
