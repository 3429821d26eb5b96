"""Change across sittings of one bank, for a class and for a pupil."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Axis, Color
from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from itembank.irt.base import Integers, Measures
from itembank.irt.scale import Scale
from scoring.analysis import change
from scoring.analysis.bands import select_measures
from scoring.analysis.change import AbilityChanges, Significance, compute_changes
from scoring.models import Pupil, Return, Sitting
from scoring.reports import document as doc
from scoring.reports import phrases, results
from scoring.reports.comparison import build_means_table, build_two_group_chart
from scoring.reports.difficulties import build_revision_notice
from scoring.reports.results import SittingResults, collect_measures, require_results

MAX_SERIES_LENGTH = 12
SIGNIFICANCE_COLORS = {
    Significance.HIGHER: Color.MAIN,
    Significance.NOT_SIGNIFICANT: Color.BLUE,
    Significance.LOWER: Color.WARNING,
}


@dataclass(frozen=True)
class Growth:
    """Row indices of the pupils who are in both sittings, largest gain first."""

    before: SittingResults
    after: SittingResults
    before_rows: Integers
    after_rows: Integers

    def __len__(self) -> int:
        return len(self.after_rows)

    @property
    def measures(self) -> tuple[Measures, Measures]:
        return (
            select_measures(self.before.measures, self.before_rows),
            select_measures(self.after.measures, self.after_rows),
        )


def compute_growth(first: Sitting, second: Sitting) -> Growth:
    """`first` and `second` may be in either chronological order."""
    results.validate_same_bank(first.booklet.bank_id, second.booklet.bank_id)
    if first == second:
        raise InputError(_("Choose two different sittings."), code="same_sitting")
    before, after = map(require_results, sorted((first, second), key=attrgetter("date", "pk")))
    _ids, earlier, later = np.intersect1d(before.pupil_ids, after.pupil_ids, return_indices=True)
    if not len(later):
        raise InputError(_("No pupil sat both. Choose other sittings."), code="no_common_pupils")
    losses = before.measures.abilities[earlier] - after.measures.abilities[later]
    order = np.argsort(losses, kind="stable")
    return Growth(before, after, earlier[order], later[order])


def build_growth_report(growth: Growth, rows: Sequence[int] | None = None) -> doc.Report:
    """`rows` selects the pupils in the table."""
    before, after = growth.before.sitting, growth.after.sitting
    sittings = after.school_class.sittings.filter(booklet__bank=after.booklet.bank_id)
    series = results.load_results_in_bulk(results.filter_with_returns(sittings)[:MAX_SERIES_LENGTH])
    table_rows = list(range(len(growth)) if rows is None else rows)
    sections = [_build_class_section(growth)]
    if len(series) > 2:
        hint = _("Each mean is of whoever sat that day, so absences can move it.")
        table = build_means_table(series[::-1], phrases.format_sitting)
        sections.append(doc.Section(_("Sitting by sitting"), [table, doc.TextBlock(hint, "hint")]))
    sections.append(_build_pupils_section(growth, table_rows))
    method_text = _(
        "A pupil's change is real when it is beyond the least significant difference, 2·√(SEM₁² + "
        "SEM₂²). The class's mean change is real beyond twice its error, which is the standard "
        "deviation of the changes (or their root mean square error, if larger) over √n. Nobody is "
        "said to rise from a perfect score or to a zero one, nor to fall the other way. The "
        "questions' difficulties are taken as exact."
    )
    method = [doc.TextBlock(method_text, "hint")]
    sections.append(doc.Section(_("How these figures are worked out"), method, is_collapsed=True))
    subtitle = _("From {before} to {after}").format(
        before=phrases.format_sitting(before), after=phrases.format_sitting(after)
    )
    return doc.Report(_("Growth: {name}").format(name=after.school_class.name), subtitle, sections)


def _build_class_section(growth: Growth) -> doc.Section:
    scale, (before, after) = growth.after.scale, growth.measures
    changes = compute_changes(before, after)
    mean = change.compute_mean_change(changes)
    amount = phrases.format_difference(scale, mean.amount, mean.least_significant)
    error = phrases.format_error(scale, mean.standard_error)
    metrics = [
        doc.Metric(_("Mean change"), amount, error, "real-change"),
        doc.Metric(_("Sat both times"), str(len(growth))),
    ]
    for significance in SIGNIFICANCE_COLORS:
        pupil_count = np.sum(changes.significances == significance)
        metrics.append(doc.Metric(phrases.format_significance(significance), str(pupil_count)))
    conclusions = {
        Significance.HIGHER: _("The class has really gained: chance would explain at most {lsd}."),
        Significance.LOWER: _("The class has really fallen: chance would explain at most {lsd}."),
        Significance.NOT_SIGNIFICANT: _(
            "No clear change for the class: chance could explain up to {lsd}."
        ),
    }
    lsd = scale.format_distance(mean.least_significant, abs(mean.amount))
    blocks: list[doc.Block] = [
        *phrases.build_notices(growth.before, growth.after),
        doc.MetricsBlock(metrics),
        doc.TextBlock(conclusions[mean.significance].format(lsd=f"{lsd} {scale.unit.plural}")),
    ]
    if extreme_count := int(np.sum((before.extremes != 0) | (after.extremes != 0))):
        text = _(
            "Pupils who got all or none right on one of the days: {count}. Their measures are "
            "bounds, so the true change may be larger or smaller than shown."
        )
        blocks.append(doc.TextBlock(text.format(count=extreme_count), "warning"))
    labels = [phrases.format_sitting(group.sitting) for group in (growth.after, growth.before)]
    blocks.append(build_two_group_chart(scale, after, before, *labels))
    return doc.Section(_("How the class has changed"), blocks)


def _build_pupils_section(growth: Growth, rows: list[int]) -> doc.Section:
    scale, changes = growth.after.scale, compute_changes(*growth.measures)
    earlier, later = growth.before_rows[rows].tolist(), growth.after_rows[rows].tolist()
    pupils = zip(growth.after.get_names(later), growth.after.pupil_ids[later], strict=True)
    links = [doc.Cell(name, reverse("pupil-growth", args=[pk])) for name, pk in pupils]
    before = phrases.build_results_cells(growth.before, earlier)
    after = phrases.build_results_cells(growth.after, later)
    amounts = [doc.Cell(_format_change(scale, changes, row)) for row in rows]
    labels = [doc.Cell(phrases.format_significance(changes.significances[row])) for row in rows]
    columns = [
        (doc.Column(_("Pupil")), links),
        (doc.Column(_("Before"), is_numeric=True, is_secondary=True), before),
        (doc.Column(_("After"), is_numeric=True, is_secondary=True), after),
        (doc.Column(_("Change"), is_numeric=True), amounts),
        _build_change_column(scale, changes, rows),
        (doc.Column(_("Verdict")), labels),
    ]
    hint = _(
        "A change is real only when its whole bar is clear of the dotted line. One pupil's change "
        "is much harder to detect than a class's, so “no clear change” does not mean no progress."
    )
    table = doc.TableBlock.from_columns(_("Each pupil's change"), columns)
    return doc.Section(_("Each pupil"), [doc.TextBlock(hint, "hint"), table], is_paginated=True)


def _format_change(scale: Scale, changes: AbilityChanges, row: int) -> str:
    amount = phrases.format_difference(scale, changes.amounts[row])
    return f"{amount}\u00a0±\u00a0{scale.format_distance(changes.standard_errors[row])}"


def _build_change_column(scale: Scale, changes: AbilityChanges, rows: list[int]) -> doc.ColumnCells:
    multipliers = change.CRITICAL_Z * np.array([-1, 0, 1])
    intervals = changes.amounts[:, None] + changes.standard_errors[:, None] * multipliers
    distances = scale.to_distance(intervals)
    axis = Axis.from_values(np.append(distances, 0), phrases.BAR_LEFT, phrases.BAR_RIGHT, 6)
    cells = []
    for row in rows:
        start, x, end = axis.to_coordinates(distances[row]).tolist()
        color = SIGNIFICANCE_COLORS[Significance(changes.significances[row])]
        low, high = (phrases.format_difference(scale, limit) for limit in intervals[row, ::2])
        bar = doc.IntervalBar(start, x, end, color=color)
        cells.append(doc.Cell(phrases.format_range(low, high), bar=bar))
    zero = axis.to_clamped_coordinate(0)
    column = doc.Column(
        _("Range of change"), is_secondary=True, ticks=axis.ticks, reference_line=zero
    )
    return column, cells


def build_pupil_history(user: User, pupil: Pupil) -> doc.Report:
    """A section for each bank, since measures from different banks are never compared."""
    returns = (
        Return.filter_visible(user)
        .filter(pupil=pupil)
        .select_related("sitting__booklet__bank", "edition")
        .defer("edition__difficulties", "edition__keys")
        .order_by("sitting__booklet__bank", "sitting__date", "sitting_id")
    )
    by_bank = groupby(returns, attrgetter("sitting.booklet.bank_id"))
    sections = [_build_bank_section(list(bank_returns)) for _bank_id, bank_returns in by_bank]
    return doc.Report(pupil.name, _("Every measure so far"), sections)


def _build_bank_section(returns: list[Return]) -> doc.Section:
    bank = returns[0].sitting.booklet.bank
    scale, measures, rows = bank.scale, collect_measures(returns), range(len(returns))
    urls = (phrases.build_report_url(saved.pupil_id, saved.sitting_id) for saved in returns)
    labels = (phrases.format_sitting(saved.sitting) for saved in returns)
    rechecks = [bool(saved.recheck) for saved in returns]
    measure_cells = phrases.build_measure_cells(scale, measures, rechecks)
    columns = [
        (doc.Column(_("Sitting")), list(map(doc.Cell, labels, urls, strict=True))),
        (doc.Column(_("Measure"), is_numeric=True), measure_cells),
        phrases.build_interval_column(scale, measures, rows),
    ]
    blocks: list[doc.Block] = [
        *phrases.build_provisional_notice(any(saved.edition.provisional for saved in returns)),
        *phrases.build_recheck_notice(sum(rechecks)),
        *build_revision_notice({saved.edition_id for saved in returns}),
    ]
    if len(returns) > 1:
        steps = compute_changes(collect_measures(returns[:-1]), collect_measures(returns[1:]))
        amounts = [doc.Cell(_format_change(scale, steps, row)) for row in rows[:-1]]
        conclusions = [doc.Cell(phrases.format_significance(step)) for step in steps.significances]
        columns += [
            (doc.Column(_("Change"), is_numeric=True, is_secondary=True), [doc.Cell(), *amounts]),
            (doc.Column(_("Verdict"), is_secondary=True), [doc.Cell(), *conclusions]),
        ]
        overall = compute_changes(select_measures(measures, [0]), select_measures(measures, [-1]))
        text = _("{conclusion} since {date}: {change} {unit}.").format(
            conclusion=phrases.format_significance(overall.significances[0]),
            date=phrases.format_date(returns[0].sitting.date),
            change=_format_change(scale, overall, 0),
            unit=scale.unit.plural,
        )
        blocks.append(doc.TextBlock(text))
    hint = _(
        "Measures are in {unit}, each with its standard error (±) and a bar for its 95% band. A "
        "change is called real only when it is more than twice its own error."
    ).format(unit=scale.unit.plural)
    table = doc.TableBlock.from_columns(_("Measures in {bank}").format(bank=bank.name), columns)
    return doc.Section(bank.name, [*blocks, table, doc.TextBlock(hint, "hint")])
