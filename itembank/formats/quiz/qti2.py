"""Read and write one QTI 2.1 item. QTI 3.0 is read by converting its hyphenated names."""

import re
from copy import deepcopy
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import serialize_number
from itembank.formats.collector import QuestionCollector, QuestionContext, UnsupportedQuestionError
from itembank.formats.html.reading import BLANK, from_tree
from itembank.formats.html.writing import UrlBuilder, append_text, sanitize_xml_text
from itembank.formats.quiz import credit
from itembank.formats.quiz.credit import WeightedAnswer
from itembank.marking import normalize_number_key
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind

NAMESPACE = "http://www.imsglobal.org/xsd/imsqti_v2p1"
TEMPLATE_URL_PREFIX = "http://www.imsglobal.org/question/qti_v2p1/rptemplates/"
ROOT_TAGS = ("assessmentItem", "qti-assessment-item")

_FEEDBACK_TAGS = ("feedbackInline", "feedbackBlock", "modalFeedback")
_CHOICE_TAGS = ("simpleChoice", "inlineChoice")


def read_item(root: Element, collector: QuestionCollector, copy: str | None) -> None:
    location = collector.format_location(root.get("title", ""))
    with collector.collect_question(location) as question:
        question.exact_copy = (copy, deepcopy(root)) if copy else None
        _convert_qti3_names(root)
        title, identifier = root.get("title", ""), root.get("identifier", "").strip()
        code = title if identifier == encode_identifier(title) else identifier
        question.item = replace(_parse_item(root, question), code=code)


def _convert_qti3_names(root: Element) -> None:
    def to_camel_case(name: str) -> str:
        return re.sub("-(.)", lambda match: match[1].upper(), name.removeprefix("qti-"))

    for node in root.iter():
        if node.tag.startswith("qti-"):
            node.tag = to_camel_case(node.tag)
            node.attrib = {to_camel_case(name): value for name, value in node.items()}


def _parse_item(root: Element, question: QuestionContext) -> ItemRecord:
    if root.find("templateDeclaration") is not None:
        raise UnsupportedQuestionError.from_kind("calculated")
    body = root.find("itemBody")
    if body is None:
        raise UnsupportedQuestionError(_("it has no wording."))
    _remove_feedback_and_rubrics(root, question)
    interactions = [node for node in body.iter() if node.tag.endswith("Interaction")]
    interaction = credit.require_single_part(interactions)
    kind = interaction.tag.removesuffix("Interaction")
    if kind not in ("choice", "inlineChoice", "textEntry", "extendedText"):
        raise UnsupportedQuestionError.from_kind(kind)
    response_id = interaction.get("responseIdentifier")
    declarations = root.findall("responseDeclaration")
    matches = (node for node in declarations if node.get("identifier") == response_id)
    declaration = next(matches, Element(""))
    choices = [node for node in interaction if node.tag in _CHOICE_TAGS]
    _replace_interaction(body, interaction, is_inline=kind in ("inlineChoice", "textEntry"))
    text, credits = from_tree(body, question), _parse_credits(declaration)
    if kind == "extendedText":
        return ItemRecord("", Kind.MARKED, text, answers=tuple(filter(None, credits)))
    if kind != "textEntry":
        answers = [
            WeightedAnswer(from_tree(node, question), credits.get(node.get("identifier", ""), 0))
            for node in choices
        ]
        is_multiple = declaration.get("cardinality") == "multiple"
        return credit.as_true_false(credit.build_choice_item(text, answers, is_multiple, question))
    if declaration.get("baseType") not in ("float", "integer"):
        answers = [WeightedAnswer(*pair) for pair in credits.items()]
        return credit.build_text_item(text, answers, question)
    return credit.build_number_item(text, _parse_numeric_answers(root, credits), question)


def _remove_feedback_and_rubrics(root: Element, question: QuestionContext) -> None:
    """Empty the feedback and scorer-only elements of `root`, which could reveal the key."""
    for node in list(root.iter()):
        is_feedback = node.tag in _FEEDBACK_TAGS
        question.has_feedback |= is_feedback
        if node.tag == "rubricBlock" and "candidate" not in node.get("view", "candidate"):
            question.add_warning(_("its notes for the scorer are not kept."))
        elif node.tag in ("assessmentStimulusRef", "include"):
            raise UnsupportedQuestionError(_("its passage is in another file, which is not read."))
        elif not is_feedback:
            node.tag = "div" if node.tag == "rubricBlock" else node.tag
            continue
        node.tag, node.text, node[:] = "span", None, []


def _replace_interaction(body: Element, interaction: Element, is_inline: bool) -> None:
    """Replace `interaction` in `body` by its prompt, or by a blank if it is inside a sentence."""
    parent = next(node for node in body.iter() if interaction in node)
    is_alone = len(parent) == 1 and not ((parent.text or "") + (interaction.tail or "")).strip()
    interaction[:] = interaction.findall("prompt")
    interaction.tag = "span" if is_inline else "div"
    is_paragraph = is_alone and parent.tag in ("p", "div")
    interaction.text = BLANK if is_inline and not is_paragraph else None


def _parse_credits(declaration: Element) -> dict[str, float]:
    mapped = {
        entry.get("mapKey", "").strip(): credit.require_number(entry.get("mappedValue"))
        for entry in declaration.iter("mapEntry")
    }
    max_credit = max(1e-9, *mapped.values()) if mapped else 1
    correct = [(node.text or "").strip() for node in declaration.findall("correctResponse/value")]
    if correct and declaration.get("cardinality") == "multiple":
        return dict.fromkeys(correct, max_credit)
    others = {key: points for key, points in mapped.items() if key not in correct}
    return dict.fromkeys(correct, max_credit) | others


def _parse_numeric_answers(root: Element, credits: dict[str, float]) -> list[WeightedAnswer]:
    rule = next((node for node in root.iter("equal") if node.get("tolerance")), Element("equal"))
    tolerances = set(map(credit.require_number, rule.get("tolerance", "0").split()))
    if len(tolerances) != 1:
        raise UnsupportedQuestionError(_("its tolerance differs above and below the answer."))
    tolerance = tolerances.pop()
    if rule.get("toleranceMode") != "relative":
        return [WeightedAnswer(value, points, tolerance) for value, points in credits.items()]
    return [
        WeightedAnswer(value, points, abs(credit.require_number(value)) * tolerance / 100)
        for value, points in credits.items()
    ]


def encode_identifier(code: str) -> str:
    """Return `code` as an XML name: '007' becomes '_007', and 'a b' becomes '_a.20.b'."""
    if re.fullmatch(r"[A-Za-z][\w.-]*", code, re.ASCII):
        return code
    return "_" + re.sub(r"[^\w-]", lambda match: f".{ord(match[0]):x}.", code, flags=re.ASCII)


def build_item_element(item: ItemRecord, build_url: UrlBuilder) -> Element:
    if item.kind is Kind.TRUE_FALSE:
        key = "A" if item.answers == ("true",) else "B"
        item = replace(item, kind=Kind.SINGLE, choices=("True", "False"), answers=(key,))
    root = Element("assessmentItem", xmlns=NAMESPACE, identifier=encode_identifier(item.code))
    root.attrib.update(title=sanitize_xml_text(item.code), adaptive="false", timeDependent="false")
    _declare_response(root, item)
    SubElement(
        root, "outcomeDeclaration", identifier="SCORE", cardinality="single", baseType="float"
    )
    body = SubElement(root, "itemBody")
    append_text(body, item.text, build_url, with_mathml=True)
    binding = {"responseIdentifier": "RESPONSE"}
    if item.kind is Kind.MARKED:
        SubElement(body, "extendedTextInteraction", binding)
    elif item.choices:
        limit = "1" if item.kind is Kind.SINGLE else "0"
        choices = SubElement(body, "choiceInteraction", binding, shuffle="false", maxChoices=limit)
        for letter, text in zip(CHOICE_LETTERS, item.choices, strict=False):
            choice = SubElement(choices, "simpleChoice", identifier=letter)
            append_text(choice, text, build_url, with_mathml=True)
        SubElement(root, "responseProcessing", template=TEMPLATE_URL_PREFIX + "match_correct")
    else:
        SubElement(SubElement(body, "p"), "textEntryInteraction", binding)
        if item.kind is Kind.NUMBER:
            _add_numeric_scoring(root, item)
        else:
            SubElement(root, "responseProcessing", template=TEMPLATE_URL_PREFIX + "map_response")
    return root


def _declare_response(root: Element, item: ItemRecord) -> None:
    is_number = item.kind is Kind.NUMBER
    declaration = SubElement(
        root,
        "responseDeclaration",
        identifier="RESPONSE",
        cardinality="multiple" if item.kind is Kind.MULTIPLE else "single",
        baseType="identifier" if item.choices else "float" if is_number else "string",
    )
    if item.kind is Kind.MARKED:
        return
    answers = list(map(normalize_number_key if is_number else sanitize_xml_text, item.answers))
    correct_response = SubElement(declaration, "correctResponse")
    for answer in answers if item.choices else answers[:1]:
        SubElement(correct_response, "value").text = answer
    if not item.choices:
        mapping = SubElement(declaration, "mapping", defaultValue="0")
        for answer in answers:
            SubElement(mapping, "mapEntry", mapKey=answer, mappedValue="1", caseSensitive="false")


def _add_numeric_scoring(root: Element, item: ItemRecord) -> None:
    rule = SubElement(SubElement(root, "responseProcessing"), "responseCondition")
    branch = SubElement(rule, "responseIf")
    disjunction = SubElement(branch, "or")
    tolerances = " ".join([serialize_number(item.tolerance)] * 2)  # below and above
    for answer in item.answers:
        equal = SubElement(disjunction, "equal", toleranceMode="absolute", tolerance=tolerances)
        SubElement(equal, "variable", identifier="RESPONSE")
        SubElement(equal, "baseValue", baseType="float").text = normalize_number_key(answer)
    score = SubElement(branch, "setOutcomeValue", identifier="SCORE")
    SubElement(score, "baseValue", baseType="float").text = "1"
