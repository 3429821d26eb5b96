"""Mark schemes of issued booklets."""

from datetime import datetime
from functools import lru_cache

from design.models import Booklet, Edition
from design.printing.entries import format_trial_label
from design.services.booklets import load_booklet_records, load_booklet_trials
from scoring.analysis.mark_scheme import MarkScheme, SchemeTrialItem
from scoring.models.returns import AbstractReturn


def get_mark_scheme(booklet: Booklet, edition: Edition | None = None) -> MarkScheme:
    edition = edition or booklet.edition
    return _build_mark_scheme(booklet, edition, edition.created)


def get_adaptive_item_codes(saved: AbstractReturn) -> list[str] | None:
    """The ids of the items that an adaptive test gave, in order."""
    if saved.pool is None:
        return None
    items = get_mark_scheme(saved.pool).items
    return [items[position - 1].code for position in saved.observation.attempted_positions]


@lru_cache(maxsize=64)
def _build_mark_scheme(booklet: Booklet, edition: Edition, created: datetime) -> MarkScheme:
    """Editions are immutable. `created` is in the cache key because a pk can be reused."""
    trials = [
        SchemeTrialItem(format_trial_label(index), trial.follows, trial.item)
        for index, trial in enumerate(load_booklet_trials(booklet))
    ]
    records = load_booklet_records(booklet, edition)
    return MarkScheme(records, booklet.rule is None, booklet.rule, trials)
