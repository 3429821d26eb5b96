"""Build dichotomous items from answers that have partial-credit weights."""

from collections.abc import Sequence
from typing import NamedTuple

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import normalize_numeral, parse_number, serialize_number
from itembank.formats.collector import QuestionContext, UnsupportedQuestionError
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind


class WeightedAnswer(NamedTuple):
    text: str
    credit: float  # any scale: the question's maximum is full credit
    tolerance: float = 0.0


WeightedAnswers = Sequence[WeightedAnswer]


def require_number(text: str | None) -> float:
    try:
        return parse_number(text or "")
    except ValueError:
        raise UnsupportedQuestionError(
            _("“{text}” is not a number.").format(text=(text or "")[:40])
        ) from None


def require_single_part[Part](parts: Sequence[Part]) -> Part:
    if not parts:
        raise UnsupportedQuestionError.from_kind("description")
    if len(parts) > 1:
        reason = _("it has several parts to answer, and an item has one. Split it.")
        raise UnsupportedQuestionError(reason)
    return parts[0]


def convert_range(low: float, high: float, credit: float) -> WeightedAnswer:
    """Return `low`..`high` as a midpoint and a tolerance, without floating-point noise."""
    midpoint = float(f"{(low + high) / 2:.14g}")
    return WeightedAnswer(serialize_number(midpoint), credit, float(f"{abs(high - low) / 2:.9g}"))


def build_choice_item(
    text: str, answers: WeightedAnswers, is_multiple: bool, question: QuestionContext
) -> ItemRecord:
    if any(not answer.text and answer.credit <= 0 for answer in answers):
        question.add_warning(_("its empty choices are dropped."))
        answers = [answer for answer in answers if answer.text or answer.credit > 0]
    credited = [answer for answer in answers if answer.credit > 0]
    correct = credited if is_multiple else _select_full_credit(answers, question)
    if not correct:
        raise UnsupportedQuestionError(_("no answer is marked as right."))
    if len(correct) > 1 and not is_multiple:
        raise UnsupportedQuestionError(_("it asks for one choice and accepts any of several."))
    lettered = zip(CHOICE_LETTERS, answers, strict=False)
    key = tuple(letter for letter, answer in lettered if answer in correct)
    kind = Kind.MULTIPLE if is_multiple else Kind.SINGLE
    return ItemRecord("", kind, text, tuple(answer.text for answer in answers), key)


def as_true_false(item: ItemRecord) -> ItemRecord:
    """Return `item` as TRUE_FALSE if its choices are "true" and "false", else unchanged."""
    texts = [choice.casefold() for choice in item.choices]
    if item.kind is not Kind.SINGLE or texts != ["true", "false"]:
        return item
    return ItemRecord(item.code, Kind.TRUE_FALSE, item.text, (), (texts[item.answers == ("B",)],))


def build_text_item(text: str, answers: WeightedAnswers, question: QuestionContext) -> ItemRecord:
    texts = (answer.text for answer in _select_full_credit(answers, question) if answer.text)
    return ItemRecord("", Kind.TEXT, text, answers=tuple(dict.fromkeys(texts)))


def build_number_item(text: str, answers: WeightedAnswers, question: QuestionContext) -> ItemRecord:
    """Return an item with the widest tolerance. Warn of correct answers that it does not cover."""
    correct = _select_full_credit(answers, question)
    tolerance = max(answer.tolerance for answer in correct)
    accepted = {
        answer.text: require_number(answer.text)
        for answer in correct
        if answer.tolerance == tolerance
    }
    for answer in correct:
        if answer.text not in accepted and not any(
            abs(require_number(answer.text) - value) + answer.tolerance <= tolerance
            for value in accepted.values()
        ):
            message = _("the answer {answer} is not accepted: an item has a single tolerance.")
            question.add_warning(message.format(answer=answer.text[:40]))
    return ItemRecord("", Kind.NUMBER, text, (), tuple(map(normalize_numeral, accepted)), tolerance)


def _select_full_credit(answers: WeightedAnswers, question: QuestionContext) -> WeightedAnswers:
    max_credit = max((answer.credit for answer in answers), default=0)
    if max_credit <= 0:
        raise UnsupportedQuestionError(_("no answer is marked as right."))
    for answer in answers:
        if 0 < answer.credit < max_credit:
            label = answer.text[:40] + (f" ± {answer.tolerance:g}" if answer.tolerance else "")
            message = _("“{answer}” earned part credit, and now counts as wrong.")
            question.add_warning(message.format(answer=label))
    return [answer for answer in answers if answer.credit == max_credit]
