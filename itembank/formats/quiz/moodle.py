"""Categories, wildcards and credit percentages, common to GIFT and Moodle XML."""

import re

from btd_site.core.i18n import gettext as _
from itembank.formats.collector import QuestionContext
from itembank.formats.quiz.credit import WeightedAnswers
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind

_WILDCARD = re.compile(r"(?<!\\)\*")


def parse_category(category: str) -> str:
    """Return the last segment of a path such as '$course$/top/Algebra'. '//' is a literal slash."""
    topic = re.split(r"(?<!/)/(?!/)", category.strip())[-1].replace("//", "/").strip()
    return "" if re.fullmatch(r"\$\w+\$|top|Default for .*", topic) else topic


def format_category(topic: str) -> str:
    segment = topic.replace("/", "//")
    is_representable = topic.isprintable() and topic and parse_category("top/" + segment) == topic
    return "$course$/top/" + (segment if is_representable else "Default for this bank")


def drop_wildcards(answers: WeightedAnswers, question: QuestionContext) -> WeightedAnswers:
    literal_answers = []
    for answer in answers:
        if not _WILDCARD.search(answer.text):
            literal_answers.append(answer._replace(text=answer.text.replace(r"\*", "*")))
        elif answer.credit > 0:
            message = _("the answer “{answer}” has a wildcard, which a printed key cannot use.")
            question.add_warning(message.format(answer=answer.text[:40]))
    return literal_answers


def escape_wildcards(answer: str) -> str:
    return answer.replace("*", r"\*")


def format_percentages(item: ItemRecord) -> list[str]:
    """Return each choice's credit. MULTIPLE penalizes wrong choices, so selecting all fails."""
    penalty = "-100" if item.kind is Kind.MULTIPLE else "0"
    reward = f"{round(100 / len(item.answers), 5):.8g}"
    letters = CHOICE_LETTERS[: len(item.choices)]
    return [reward if letter in item.answers else penalty for letter in letters]
