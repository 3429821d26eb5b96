"""Build and save the rows of a sitting's entry grid."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from btd_site.core.models import User
from design.models import Edition
from scoring.analysis.flags import Measure, ScoreFlag, compute_score_flags
from scoring.analysis.observations import Observation
from scoring.analysis.row_text import EntryMode, format_row, parse_row
from scoring.models import Pupil, Return, Sitting
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.returns import NO_RETURN, build_pupil_filter, revise_return


@dataclass(frozen=True)
class GridRow:
    pupil: Pupil
    saved: Return | None
    is_absent: bool
    cells: Mapping[str, str]
    flags: Sequence[ScoreFlag]

    @property
    def revision(self) -> int:
        return self.saved.revision if self.saved else NO_RETURN


def build_grid_rows(
    user: User, sitting: Sitting, pupils: Sequence[Pupil], mode: EntryMode
) -> list[GridRow]:
    """Return a row for each of `pupils`, in a constant number of queries."""
    ids = [pupil.pk for pupil in pupils]
    scheme, scale = get_mark_scheme(sitting.booklet), sitting.booklet.bank.scale
    returns = {saved.pupil_id: saved for saved in sitting.returns.filter(pupil__in=ids)}
    absent_ids = set()
    if len(returns) < len(ids):
        absent_ids = set(sitting.absent.filter(pk__in=ids).order_by().values_list("pk", flat=True))
    previous = get_previous_measures(user, sitting, ids)
    rows = []
    for pupil in pupils:
        observation, flags = None, []
        if saved := returns.get(pupil.pk):
            observation, measure = saved.observation, Measure(saved.ability, saved.standard_error)
            row_scheme = get_mark_scheme(sitting.pool) if saved.pool_id and sitting.pool else scheme
            flags = compute_score_flags(
                row_scheme, observation, measure, scale, previous.get(pupil.pk), saved.recheck
            )
        cells = format_row(scheme, mode, observation)
        rows.append(GridRow(pupil, saved, pupil.pk in absent_ids, cells, flags))
    return rows


def get_previous_measures(
    user: User, sitting: Sitting, pupil_ids: Collection[int]
) -> dict[int, Measure]:
    """Return by pupil id the latest earlier measure on the same bank that `user` can see."""
    returns = Return.filter_visible(user).filter(
        sitting.build_earlier_filter("sitting__"),
        sitting__booklet__bank__likely=sitting.booklet.bank_id,
        **build_pupil_filter(pupil_ids) or {"pupil__classes": sitting.school_class_id},
    )
    rows = returns.values_list("sitting__date", "sitting", "pupil", "ability", "standard_error")
    return {pupil: Measure(ability, error) for _, _, pupil, ability, error in sorted(rows)}


def save_row(
    user: User,
    sitting: Sitting,
    pupil: Pupil,
    mode: EntryMode,
    cells: Mapping[str, str],
    revision: int,
    is_checked: bool = False,
) -> Return:
    def read_cells(edition: Edition, saved: Observation | None) -> Observation:
        sitting.booklet.edition = edition
        return parse_row(get_mark_scheme(sitting.booklet), mode, cells, saved)

    return revise_return(sitting, pupil, read_cells, user, revision, is_checked)
