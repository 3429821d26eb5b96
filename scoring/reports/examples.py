"""Selecting and formatting the items that illustrate a measure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from django.utils.translation import gettext as _

from btd_site.core.i18n import format_truncated_list
from itembank.records import ItemRecord
from scoring.reports.document import ExampleItem

LONG_LENGTH, MAX_LENGTH = 320, 800  # characters, with the passage and the choices
MAX_CANDIDATES = 8


def select_examples(
    items: Sequence[ItemRecord], ranked_indices: Iterable[int], limit: int
) -> list[ExampleItem]:
    """Return up to `limit` top-ranked items, preferring short ones and distinct topics."""
    lengths = {i: _count_characters(items[i]) for i in ranked_indices if items[i].text.strip()}
    candidates = [index for index in lengths if lengths[index] < MAX_LENGTH][:MAX_CANDIDATES]
    selected: list[int] = []
    while candidates and len(selected) < limit:
        topics = {items[index].topic for index in selected}
        best = min(candidates, key=lambda i: (lengths[i] > LONG_LENGTH, items[i].topic in topics))
        if selected and lengths[best] > LONG_LENGTH:
            break
        candidates.remove(best)
        selected.append(best)
    return [ExampleItem(_format_caption(i, items[i]), items[i]) for i in sorted(selected)]


def format_topics(items: Sequence[ItemRecord], indices: Iterable[int]) -> str:
    """Return the topics of the items at `indices`, most frequent first."""
    counts = Counter(items[index].topic for index in indices if items[index].topic)
    return format_truncated_list((topic for topic, _frequency in counts.most_common()), 6)


def format_question_ranges(indices: Sequence[int]) -> str:
    """Return ascending 0-based `indices` as 1-based ranges, such as "3–7, 9"."""
    runs = (
        [index + 1 for _rank, index in run]
        for _offset, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])
    )
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _count_characters(item: ItemRecord) -> int:
    return sum(map(len, (item.text, item.passage, *item.choices)))


def _format_caption(index: int, item: ItemRecord) -> str:
    if item.topic:
        return _("No. {number} · {topic}").format(number=index + 1, topic=item.topic)
    return _("Question {number}").format(number=index + 1)
