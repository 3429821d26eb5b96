"""Reachable items in an on-screen booklet, and the next item under its stopping rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scoring.analysis.mark_scheme import MarkScheme

CANNOT_DO = ""


@dataclass(frozen=True)
class NavigationState:
    """Trial items are reachable, but are excluded from `tried_count` and `cross_count`."""

    reachable_labels: Sequence[str]
    next_label: str | None  # None before a start is chosen, and once the rule is met
    tried_count: int
    cross_count: int  # from the start onward
    is_backward: bool = False


def compute_navigation(
    scheme: MarkScheme, administered: Sequence[str], answers: Mapping[str, str]
) -> NavigationState:
    """`administered` holds labels in the order of their first answers.

    A self-tailored segment extends only at its ends, since a gap would be scored as incorrect.
    """
    labels = list(scheme.items_by_label)
    positions = [int(label) for label in administered if label.isdigit()]
    if scheme.rule is None:
        last = labels.index(administered[-1]) if administered else 0
        unanswered = (label for label in labels[last:] + labels[:last] if label not in answers)
        return NavigationState(labels, next(unanswered, None), len(positions), 0)
    if not administered:
        return NavigationState([label for label in labels if label.isdigit()], None, 0, 0)
    indices = [labels.index(label) for label in administered]
    low, high, start = min(indices), max(indices), positions[0]
    cross_count = sum(answers[str(number)] == CANNOT_DO for number in positions if number >= start)
    needs_items = len(positions) < scheme.rule.item_count
    has_harder, has_easier = max(positions) < len(scheme), min(positions) > 1
    can_advance = has_harder and cross_count < scheme.rule.cross_count
    has_moved_back = indices[-1] < indices[0]
    is_backward = needs_items and has_easier and (has_moved_back or not can_advance)
    next_label = None
    if is_backward:
        next_label = labels[low - 1]
    elif can_advance or (needs_items and has_harder):
        next_label = labels[high + 1]
    reachable = labels[max(low - 1, 0) : high + 2]
    return NavigationState(reachable, next_label, len(positions), cross_count, is_backward)
