"""A sitting's measures as arrays: the input of every report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from design.models import Edition
from itembank.irt.base import Integers, Mask, Measures
from itembank.irt.scale import Scale
from itembank.irt.summary import GroupSummary, summarize_measures
from scoring.analysis.groups import assign_teaching_groups
from scoring.models import Return, Sitting
from scoring.services.classes import get_namesake_labels
from scoring.services.returns import build_pupil_filter

SITTING_RELATIONS = ("booklet__bank", "school_class")  # for select_related


@dataclass(frozen=True)
class SittingResults:
    """One entry for each return, the highest measure first."""

    sitting: Sitting
    pupil_ids: Integers
    measures: Measures
    edition_ids: set[int]  # the booklet's, and the pool's if some tests were adaptive
    is_provisional: bool
    needs_recheck: Mask  # whether `Return.recheck` is non-empty

    def __len__(self) -> int:
        return len(self.pupil_ids)

    @property
    def scale(self) -> Scale:
        return self.sitting.booklet.bank.scale

    @property
    def recheck_count(self) -> int:
        return int(self.needs_recheck.sum())

    @cached_property
    def edition(self) -> Edition:
        """The booklet edition that scored the returns, so that item locations match them."""
        booklet = self.sitting.booklet
        return booklet.editions.filter(pk__in=self.edition_ids).first() or booklet.edition

    @cached_property
    def summary(self) -> GroupSummary:
        return summarize_measures(self.measures)

    @cached_property
    def groups(self) -> Integers:
        return assign_teaching_groups(self.measures)

    @cached_property
    def group_rows(self) -> dict[int, Integers]:
        groups = self.groups
        return {group: np.flatnonzero(groups == group) for group in np.unique(groups).tolist()}

    def get_names(self, rows: Sequence[int]) -> list[str]:
        pupil_ids = self.pupil_ids[list(rows)].tolist()
        returns = self.sitting.returns.filter(**build_pupil_filter(pupil_ids))
        names = dict(returns.values_list("pupil", "pupil__name"))
        names |= get_namesake_labels(self.sitting.get_roster())
        return [names.get(pk, "") for pk in pupil_ids]  # a return may have just been removed


def filter_with_returns(sittings: QuerySet[Sitting]) -> QuerySet[Sitting]:
    has_returns = Exists(Return.objects.filter(sitting=OuterRef("pk")))
    return sittings.filter(has_returns).select_related(*SITTING_RELATIONS)


def find_bank_sittings(user: User, bank_id: int) -> QuerySet[Sitting]:
    """Return the bank's sittings that have returns and are visible to `user`."""
    return filter_with_returns(Sitting.filter_visible(user).filter(booklet__bank=bank_id))


def load_results(sitting: Sitting) -> SittingResults:
    return load_results_in_bulk([sitting])[0]


def load_results_in_bulk(sittings: Iterable[Sitting]) -> list[SittingResults]:
    sittings = list(sittings)
    columns = ("pupil", "ability", "standard_error", "extreme", "edition", "edition__provisional")
    returns = Return.objects.filter(sitting__in=sittings).annotate(needs_recheck=~Q(recheck=[]))
    rows = returns.values_list(*columns, "needs_recheck", "sitting")
    table = np.array(list(rows), dtype=float).reshape(-1, len(columns) + 2)
    table = table[np.lexsort((table[:, 0], -table[:, 1]))]
    results = []
    for sitting in sittings:
        sitting_rows = table[table[:, -1] == sitting.pk, :-1]
        pupils, abilities, errors, extremes, editions, provisional, rechecks = sitting_rows.T
        measures = Measures(abilities, errors, extremes.astype(int))
        edition_ids = set(editions.astype(int).tolist())
        flags = bool(provisional.any()), rechecks > 0
        results.append(SittingResults(sitting, pupils.astype(int), measures, edition_ids, *flags))
    return results


def require_results(sitting: Sitting) -> SittingResults:
    if not (results := load_results(sitting)):
        raise InputError(_("“{}” has no returns yet.").format(sitting), code="no_returns")
    return results


def collect_measures(returns: Sequence[Return]) -> Measures:
    return Measures(
        np.array([saved.ability for saved in returns], dtype=float),
        np.array([saved.standard_error for saved in returns], dtype=float),
        np.array([saved.extreme for saved in returns], dtype=int),
    )


def validate_same_bank(*bank_ids: int) -> None:
    if len(set(bank_ids)) > 1:
        raise InputError(_("Different banks cannot be compared."), code="different_banks")
