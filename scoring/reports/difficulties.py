"""Report warnings about revised difficulties, and guessed ones that cannot be calibrated."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.utils.translation import gettext as _

from design.models import Booklet, BookletItem, Edition
from itembank.records import Provenance
from scoring.models import Return
from scoring.reports.document import TextBlock

PARAMETERS = "version__item__parameters"  # lookup from BookletItem to the bank's current values
REVISION_THRESHOLD = 0.05  # logits: a tenth of a typical SEM, too small to resemble growth


class DifficultyRevisions:
    """Finds the editions whose difficulties differ from the bank's current ones."""

    def __init__(self, edition_ids: Collection[int]) -> None:
        self._outdated_ids: set[int] = set()
        if len(edition_ids) < 2:
            return
        editions = Edition.objects.filter(pk__in=edition_ids)
        entries = BookletItem.objects.filter(booklet__in=editions.values("booklet"))
        current = defaultdict(list)
        for booklet, difficulty in entries.values_list("booklet", f"{PARAMETERS}__difficulty"):
            current[booklet].append(difficulty)
        for pk, booklet, frozen in editions.values_list("pk", "booklet", "difficulties"):
            pairs = zip(current[booklet], frozen, strict=True)
            if any(new is not None and abs(new - old) > REVISION_THRESHOLD for new, old in pairs):
                self._outdated_ids.add(pk)

    def build_notice(self, edition_ids: set[int]) -> list[TextBlock]:
        """Return a warning if a comparison spans several editions and any of them is outdated."""
        text = _(
            "The questions' difficulties have been revised since one of these tests was scored. "
            "Until it is rescored, part of the difference may come from that."
        )
        is_affected = len(edition_ids) > 1 and edition_ids & self._outdated_ids
        return [TextBlock(text, "warning")] if is_affected else []


def build_revision_notice(edition_ids: set[int]) -> list[TextBlock]:
    return DifficultyRevisions(edition_ids).build_notice(edition_ids)


@dataclass(frozen=True)
class UncalibratableItems:
    """Positions of guessed items whose marks are all equal, so that no estimate exists."""

    all_correct: list[int]
    all_incorrect: list[int]
    unknown: list[int]  # the known marks are equal, but some returns have no mark for the item


def find_uncalibratable_items(booklet: Booklet) -> UncalibratableItems | None:
    """Return None if there are none, or if no item of `booklet` has been calibrated yet."""
    entries = booklet.entries.filter(
        **{f"{PARAMETERS}__calibration__provenance": Provenance.GUESSED}
    )
    guessed = dict(entries.values_list("version__item", "position"))
    if not 0 < len(guessed) < booklet.length:
        return None
    marks = _collect_marks(booklet, guessed)
    correct, incorrect, unknown = [], [], []
    for item_id, position in guessed.items():
        if len(marks[item_id] - {None}) != 1:
            continue
        if None in marks[item_id]:
            unknown.append(position)
        elif 0 in marks[item_id]:
            incorrect.append(position)
        else:
            correct.append(position)
    positions = correct, incorrect, unknown
    return UncalibratableItems(*positions) if any(positions) else None


def _collect_marks(booklet: Booklet, item_ids: Collection[int]) -> dict[int, set[int | None]]:
    """Return the distinct marks by item id, over every return of every sitting of `booklet`.

    That includes adaptive returns and all classes, as calibration does. None is an unknown mark.
    """
    returns = Return.objects.filter(sitting__booklet=booklet)
    entries = BookletItem.objects.filter(
        booklet__in=returns.values("edition__booklet"), version__item__in=item_ids
    )
    columns = entries.values_list("booklet", "position", "version__item")
    ids_by_entry = {(booklet_id, position): item_id for booklet_id, position, item_id in columns}
    marks: dict[int, set[int | None]] = defaultdict(set)
    for saved in returns.iterator():
        observation = saved.observation
        # Totals determine the marks only for a zero or perfect score.
        implied_mark = {0: 0, observation.item_count: 1}.get(observation.score)
        for index, position in enumerate(observation.attempted_positions):
            if item_id := ids_by_entry.get((saved.pool_id or booklet.pk, position)):
                mark = observation.item_scores[index] if observation.item_scores else implied_mark
                marks[item_id].add(None if position in saved.recheck else mark)
    return marks
