"""The class report: summary statistics, teaching groups, levels and pupils' measures."""

from collections.abc import Sequence

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.collation import get_sort_key
from btd_site.core.i18n import format_truncated_list
from design.services.booklets import load_booklet_records
from itembank.irt.base import ExtremeScore
from itembank.irt.summary import summarize_measures
from itembank.records import ItemRecord
from scoring.analysis.bands import compute_probabilities_above, select_measures
from scoring.analysis.groups import find_outliers
from scoring.analysis.readiness import ReadinessZone, classify_zones, compute_success_probabilities
from scoring.models import Level, Sitting, TestAttempt
from scoring.reports import document as doc
from scoring.reports import phrases
from scoring.reports.examples import format_question_ranges, format_topics, select_examples
from scoring.reports.results import SittingResults
from scoring.services.classes import get_namesake_labels
from scoring.services.levels import compute_level_indices, get_level_names

GROUP_COLORS = (Color.BLUE, Color.MAIN, Color.ACCENT, Color.TEXT)
MAX_NAMES = 40  # per list
MIN_PUPILS_FOR_SD = 3


def build_class_report(results: SittingResults, rows: Sequence[int] | None = None) -> doc.Report:
    """`rows` selects the pupils in the table. All statistics are for the whole class."""
    sitting = results.sitting
    levels = list(sitting.booklet.bank.levels.all())
    rows = list(range(len(results)) if rows is None else rows)
    named_members = (members[:MAX_NAMES].tolist() for members in results.group_rows.values())
    named_rows = sorted(set(rows).union(*named_members))
    names = dict(zip(named_rows, results.get_names(named_rows), strict=True))
    sections = [
        _build_overview_section(results, names),
        _build_groups_section(results, names),
        *([_build_levels_section(results, levels)] if levels else []),
        _build_pupils_section(results, rows, names, levels),
        _build_method_section(results),
    ]
    title = _("Class report: {name}").format(name=sitting.school_class.name)
    subtitle = f"{sitting.booklet.title} · {phrases.format_date(sitting.date)}"
    return doc.Report(title, subtitle, sections, sitting.booklet)


def format_group_name(group_index: int) -> str:
    return _("Group {number}").format(number=group_index + 1)


def _build_overview_section(results: SittingResults, names: dict[int, str]) -> doc.Section:
    scale, summary, unit = results.scale, results.summary, results.scale.unit.plural
    error = phrases.format_error(scale, summary.mean_error)
    metrics = [
        doc.Metric(_("Pupils measured"), str(summary.person_count)),
        doc.Metric(_("Class mean"), scale.format_position(summary.mean), error, "measure"),
    ]
    blocks: list[doc.Block] = [*phrases.build_provisional_notice(results.is_provisional)]
    blocks.append(doc.MetricsBlock(metrics))
    if summary.person_count >= MIN_PUPILS_FOR_SD and summary.reliability is not None:
        sd, reliability = scale.format_distance(summary.sd), f"{summary.reliability:.2f}"
        metrics.append(doc.Metric(_("Spread, without error"), sd, unit, "spread"))
        metrics.append(doc.Metric(_("Reliability"), reliability, _("out of 1"), "reliability"))
        blocks.append(doc.TextBlock(_describe_reliability(results)))
    blocks += _build_extreme_score_notice(results)
    blocks += phrases.build_recheck_notice(results.recheck_count)
    pupils = [
        MarkerSeries(
            scale.to_position(results.measures.abilities[rows]),
            format_group_name(group) if results.groups.any() else _("Pupils"),
            GROUP_COLORS[group],
            [names[row] for row in rows.tolist()] if len(rows) <= MAX_NAMES else (),
        )
        for group, rows in results.group_rows.items()
    ]
    locations = scale.to_position(results.edition.model.locations)
    questions = MarkerSeries(locations, _("Questions"), Color.MUTED)
    description = _("The pupils and the booklet's questions on one ruler")
    hint = _(
        "Pupils stand above the ruler and questions below it. A pupil has an even chance on the "
        "questions directly below, and a better chance on those to the left."
    )
    if results.edition.model_type.is_polytomous:
        hint = _(
            "Pupils stand above the ruler and questions below it. A pupil earns about half the "
            "marks on the questions directly below, and more on those to the left."
        )
    chart = doc.ChartBlock(VariableMap(description, unit, [questions], pupils))
    return doc.Section(_("Where the class stands"), [*blocks, chart, doc.TextBlock(hint, "hint")])


def _describe_reliability(results: SittingResults) -> str:
    summary, scale = results.summary, results.scale
    reliability = summary.reliability or 0
    if reliability < 0.5:
        return _(
            "Most of the differences between these pupils could be chance: they are alike, or the "
            "test was too short to tell them apart. Do not rank them by it."
        )
    range_text = _("About two pupils in three stand between {low} and {high}.").format(
        low=scale.format_position(summary.mean - summary.sd),
        high=scale.format_position(summary.mean + summary.sd),
    )
    if reliability < 0.8:
        return range_text + " " + _("The test tells only broad differences between them.")
    return range_text + " " + _("The test tells them apart well.")


def _build_extreme_score_notice(results: SittingResults) -> list[doc.TextBlock]:
    summary = results.summary
    if not summary.extreme_count:
        return []
    perfect = ngettext(
        "{count} pupil got every question right, and may stand higher than shown.",
        "{count} pupils got every question right, and may stand higher than shown.",
        summary.perfect_score_count,
    )
    zero = ngettext(
        "{count} pupil got no question right, and may stand lower than shown.",
        "{count} pupils got no question right, and may stand lower than shown.",
        summary.zero_score_count,
    )
    templates = ((perfect, summary.perfect_score_count), (zero, summary.zero_score_count))
    sentences = [text.format(count=pupil_count) for text, pupil_count in templates if pupil_count]
    effect = _("Such a measure is marked “bound”, and makes the mean and the spread less sure.")
    return [doc.TextBlock(" ".join([*sentences, effect]), "warning")]


def _build_groups_section(results: SittingResults, names: dict[int, str]) -> doc.Section:
    items = load_booklet_records(results.sitting.booklet, results.edition)
    panels = [_build_group_panel(results, group, items, names) for group in results.group_rows]
    if results.edition.model_type.is_polytomous:
        advice = _(
            "A group is ready for the questions on which its middle pupil would earn 25 to 75% of "
            "the marks. The class is split only where the results give a firm reason."
        )
    elif results.groups.any():
        advice = _(
            "Pupils in a group are ready for much the same work: questions on which its middle "
            "pupil has a chance of 25 to 75%. A pupil near the edge could join either neighbour."
        )
    else:
        advice = _(
            "These results give no firm reason to split the class. Its middle pupil has a chance "
            "of 25 to 75% on these questions."
        )
    blocks: list[doc.Block] = [doc.TextBlock(advice), doc.PanelsBlock(panels, is_stacked=True)]
    return doc.Section(_("What to teach next"), blocks)


def _build_group_panel(
    results: SittingResults, group: int, items: Sequence[ItemRecord], names: dict[int, str]
) -> doc.Panel:
    rows, model = results.group_rows[group], results.edition.model
    members = select_measures(results.measures, rows)
    probabilities = compute_success_probabilities(model, [np.median(members.abilities)])[0]
    ready_indices = np.flatnonzero(classify_zones(probabilities) == ReadinessZone.READY).tolist()
    member_names = sorted((names[row] for row in rows[:MAX_NAMES].tolist()), key=get_sort_key)
    member_names += [""] * (len(rows) - len(member_names))  # counted, but not loaded or listed
    empty_text = _("None in this booklet. The group needs a test of its own.")
    lines = [
        (_("Pupils"), format_truncated_list(member_names, MAX_NAMES)),
        (_("Ready for questions"), format_question_ranges(ready_indices) or empty_text),
    ]
    if topics := format_topics(items, ready_indices):
        lines.append((_("Topics"), topics))
    if len(rows) <= MAX_NAMES:
        sides = find_outliers(members)
        for side, label in ((-1, _("May need easier work")), (1, _("May need harder work"))):
            if outliers := sorted((names[row] for row in rows[sides == side]), key=get_sort_key):
                lines.append((label, format_truncated_list(outliers)))
    summary = summarize_measures(members)
    mean = phrases.format_measure(results.scale, summary.mean, summary.mean_error)
    note = ngettext("{count} pupil, at {mean}", "{count} pupils, around {mean}", len(rows))
    nearest = sorted(ready_indices, key=lambda index: abs(probabilities[index] - 0.5))
    title = format_group_name(group) if results.groups.any() else _("The whole class")
    note, examples = note.format(count=len(rows), mean=mean), select_examples(items, nearest, 2)
    return doc.Panel(title, note, GROUP_COLORS[group], lines, examples)


def _build_levels_section(results: SittingResults, levels: list[Level]) -> doc.Section:
    scale, cuts = results.scale, [level.cut for level in levels]
    indices = compute_level_indices(levels, results.measures.abilities)
    counts = np.bincount(indices, minlength=len(levels) + 1)
    confident_counts = (compute_probabilities_above(results.measures, cuts) >= 0.95).sum(axis=0)
    cut_texts = ["", *map(scale.format_position, cuts)]  # the lowest level has no cut
    values = zip(get_level_names(levels), cut_texts, counts, ["", *confident_counts], strict=True)
    rows = [[doc.Cell(str(value)) for value in row] for row in values][::-1]
    headings = (_("Begins at"), _("Pupils"), _("At or above it, 95% sure"))
    columns = [doc.Column(_("Level")), *(doc.Column(text, is_numeric=True) for text in headings)]
    return doc.Section(_("Levels"), [doc.TableBlock(_("Pupils at each level"), columns, rows)])


def _build_pupils_section(
    results: SittingResults, rows: list[int], names: dict[int, str], levels: list[Level]
) -> doc.Section:
    scale, sitting = results.scale, results.sitting
    pupils = [
        doc.Cell(names[row], phrases.build_report_url(results.pupil_ids[row], sitting.pk))
        for row in rows
    ]
    columns = [
        (doc.Column(_("Pupil")), pupils),
        (doc.Column(_("Measure"), is_numeric=True), phrases.build_results_cells(results, rows)),
        phrases.build_interval_column(scale, results.measures, rows, results.summary.mean),
    ]
    if levels:
        labels = get_level_names(levels)
        indices = compute_level_indices(levels, results.measures.abilities[rows])
        cells = [doc.Cell(labels[index]) for index in indices]
        columns.append((doc.Column(_("Level"), is_secondary=True), cells))
    if results.groups.any():
        cells = [doc.Cell(str(group + 1)) for group in results.groups[rows]]
        columns.append((doc.Column(_("Group"), is_numeric=True, is_secondary=True), cells))
    hint = _(
        "Each measure has its standard error (±). The bar is its 95% band: the pupil very likely "
        "stands within it. The dotted line is the class mean."
    )
    table = doc.TableBlock.from_columns(_("Each pupil's measure"), columns)
    blocks: list[doc.Block] = [doc.TextBlock(hint, "hint"), table, *_build_absence_notice(sitting)]
    return doc.Section(_("Each pupil"), blocks, is_paginated=True)


def _build_absence_notice(sitting: Sitting) -> list[doc.TextBlock]:
    missing = sitting.school_class.pupils.exclude(pk__in=sitting.returns.values("pupil"))
    if not (missing_names := dict(missing.values_list("pk", "name"))):
        return []
    labels = get_namesake_labels(sitting.get_roster())
    all_names = (labels.get(pk, name) for pk, name in missing_names.items())
    names = format_truncated_list(all_names, MAX_NAMES)
    texts = [doc.TextBlock(_("Absent, or not entered: {names}.").format(names=names))]
    states = (TestAttempt.State.WORKING, TestAttempt.State.MARKING)
    if missing.filter(attempts__test__sitting=sitting, attempts__state__in=states).exists():
        text = _("Some have work on screen that is not yet handed in or marked: see “On screen”.")
        texts.append(doc.TextBlock(text, "warning"))
    return texts


def _build_method_section(results: SittingResults) -> doc.Section:
    scale, summary, sitting = results.scale, results.summary, results.sitting
    sd_text = _(
        "Spread is a standard deviation. That of the measures is {observed}, and their root mean "
        "square error is {error}. The spread without error is √({observed}² − {error}²) = {sd}, or "
        "zero if error is the larger. Reliability is the share of the observed variance that is "
        "left."
    ).format(
        observed=scale.format_distance(summary.observed_sd, summary.rms_error),
        error=scale.format_distance(summary.rms_error, summary.observed_sd),
        sd=scale.format_distance(summary.sd),
    )
    method = _(
        "The error of the mean is the larger of those first two figures over √n. A band is the "
        "measure ± 1.96 errors. There are no more groups than the test can tell apart, and at most "
        "four."
    )
    source = _("Booklet {code}, scoring edition {number}. Estimator: {estimator}.").format(
        code=sitting.booklet.code,
        number=results.edition.number,
        estimator=sitting.get_estimator_display(),
    )
    if sitting.pool_id and (adaptive_count := sitting.returns.exclude(pool=None).count()):
        text = _("Measures from adaptive tests on the same bank: {count}.")
        source += " " + text.format(count=adaptive_count)
    lines = [sd_text, method]
    nonextreme_rows = np.flatnonzero(results.measures.extremes == ExtremeScore.NONE)
    if 0 < len(nonextreme_rows) < len(results):
        nonextreme = summarize_measures(select_measures(results.measures, nonextreme_rows))
        mean = phrases.format_measure(scale, nonextreme.mean, nonextreme.mean_error)
        text = _(
            "Bounds count at their value in the mean and the spread, but not in the root mean "
            "square error. With them left out, the mean is {mean} and the spread {sd}."
        )
        lines.append(text.format(mean=mean, sd=scale.format_distance(nonextreme.sd)))
    blocks = [doc.TextBlock(line, "hint") for line in (*lines, source)]
    return doc.Section(_("How these figures are worked out"), blocks, is_collapsed=True)
