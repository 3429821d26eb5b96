"""Reports that compare two classes, or predict a class's scores on another booklet."""

from collections.abc import Callable, Sequence

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.exceptions import InputError
from design.models import Booklet
from itembank.irt.base import Measures
from itembank.irt.scale import Scale
from scoring.analysis.bands import select_measures
from scoring.analysis.change import Significance, compute_group_difference
from scoring.analysis.readiness import MASTERY_PROBABILITY, READY_PROBABILITY, predict_scores
from scoring.models import Sitting
from scoring.reports import document as doc
from scoring.reports import phrases
from scoring.reports.results import SittingResults, validate_same_bank


def build_comparison_report(results: SittingResults, other: SittingResults) -> doc.Report:
    bank_id, scale = results.sitting.booklet.bank_id, results.scale
    validate_same_bank(bank_id, other.sitting.booklet.bank_id)
    if results.sitting.school_class_id == other.sitting.school_class_id:
        raise InputError(
            _("These are the same class. Its growth page compares its sittings."), code="same_class"
        )
    pair = (results, other)
    first, second = (group.sitting.school_class.name for group in pair)
    difference = compute_group_difference(results.summary, other.summary)
    conclusions = {
        Significance.HIGHER: _("{first} stands higher than {second}, by more than chance."),
        Significance.LOWER: _("{first} stands lower than {second}, by more than chance."),
        Significance.NOT_SIGNIFICANT: _(
            "There is no clear difference between {first} and {second}."
        ),
    }
    amount = phrases.format_difference(scale, difference.amount, difference.least_significant)
    threshold = scale.format_distance(difference.least_significant, abs(difference.amount))
    error = phrases.format_error(scale, difference.standard_error)
    metrics = [
        doc.Metric(_("Difference of the means"), amount, error),
        doc.Metric(_("Chance could explain"), threshold, scale.unit.plural),
    ]
    blocks: list[doc.Block] = [
        *phrases.build_notices(results, other),
        doc.MetricsBlock(metrics),
        doc.TextBlock(conclusions[difference.significance].format(first=first, second=second)),
    ]
    if extreme_count := results.summary.extreme_count + other.summary.extreme_count:
        text = _(
            "Pupils who got all or none right: {count}. Their measures are bounds, so the true "
            "difference may be larger or smaller than shown."
        )
        blocks.append(doc.TextBlock(text.format(count=extreme_count), "warning"))
    if overlap_count := len(np.intersect1d(results.pupil_ids, other.pupil_ids)):
        text = _("Pupils in both groups: {count}. The error shown treats the groups as separate.")
        blocks.append(doc.TextBlock(text.format(count=overlap_count), "warning"))
    method_text = _(
        "The difference's standard error is √(SE₁² + SE₂²), from the errors of the two means. It "
        "is called real beyond twice that. It says where the groups stand, and not why."
    )
    blocks += [
        build_two_group_chart(scale, results.measures, other.measures, first, second),
        build_means_table(pair, _format_class_sitting),
        doc.TextBlock(method_text, "hint"),
    ]
    title = _("{first} and {second} compared").format(first=first, second=second)
    subtitle = results.sitting.booklet.bank.name
    return doc.Report(title, subtitle, [doc.Section(_("Where they stand"), blocks)])


def build_two_group_chart(
    scale: Scale, above: Measures, below: Measures, upper_label: str, lower_label: str
) -> doc.ChartBlock:
    description = _("Pupils on one ruler: {upper} above it, and {lower} below")
    chart = VariableMap(
        description.format(upper=upper_label, lower=lower_label),
        scale.unit.plural,
        above=[MarkerSeries(scale.to_position(above.abilities), upper_label)],
        below=[MarkerSeries(scale.to_position(below.abilities), lower_label, Color.MUTED)],
    )
    return doc.ChartBlock(chart)


def _format_class_sitting(sitting: Sitting) -> str:
    return f"{sitting.school_class}: {phrases.format_sitting(sitting)}"


def build_means_table(
    series: Sequence[SittingResults], format_label: Callable[[Sitting], str]
) -> doc.TableBlock:
    scale, summaries = series[0].scale, [group.summary for group in series]
    values, errors = np.array([(summary.mean, summary.mean_error) for summary in summaries]).T
    means = Measures(values, errors, np.zeros(len(series), dtype=int))
    labels = [
        doc.Cell(format_label(group.sitting), tag=_("provisional") if group.is_provisional else "")
        for group in series
    ]
    counts = [doc.Cell(str(summary.person_count)) for summary in summaries]
    cells = phrases.build_measure_cells(scale, means, [group.recheck_count for group in series])
    sds = [doc.Cell(scale.format_distance(summary.sd)) for summary in summaries]
    columns = [
        (doc.Column(_("Sitting")), labels),
        (doc.Column(_("Pupils"), is_numeric=True, is_secondary=True), counts),
        (doc.Column(_("Mean"), is_numeric=True), cells),
        phrases.build_interval_column(scale, means, range(len(series))),
        (doc.Column(_("Spread"), is_numeric=True, is_secondary=True), sds),
    ]
    return doc.TableBlock.from_columns(_("The mean of each sitting"), columns)


def build_prediction_report(
    results: SittingResults, booklet: Booklet, rows: Sequence[int] | None = None
) -> doc.Report:
    """Report expected scores on all of `booklet`. `rows` selects the pupils in the table."""
    sitting, scale, model = results.sitting, results.scale, booklet.edition.model
    validate_same_bank(sitting.booklet.bank_id, booklet.bank_id)
    table_rows = list(range(len(results)) if rows is None else rows)
    predictions = predict_scores(model, select_measures(results.measures, table_rows))
    mean = float(model.compute_expected_scores(results.measures.abilities).sum(axis=1).mean())
    conclusion = _("On average, this booklet suits the class.")
    if mean > MASTERY_PROBABILITY * predictions.max_score:
        conclusion = _("This booklet would be easy for the class, and would measure it poorly.")
    elif mean < READY_PROBABILITY * predictions.max_score:
        conclusion = _("This booklet would be hard for the class, and would measure it poorly.")
    if booklet.rule:
        conclusion += " " + _(
            "It is self-tailored, so each pupil would work only a part. These scores are for "
            "working all of it."
        )
    chart = VariableMap(
        _("The pupils and the other booklet's questions on one ruler"),
        scale.unit.plural,
        above=[MarkerSeries(scale.to_position(results.measures.abilities), _("Pupils"))],
        below=[MarkerSeries(scale.to_position(model.locations), booklet.title, Color.MUTED)],
    )
    max_score_text = _("out of {top}").format(top=predictions.max_score)
    overview: list[doc.Block] = [
        *phrases.build_provisional_notice(results.is_provisional or booklet.edition.provisional),
        *phrases.build_recheck_notice(results.recheck_count),
        doc.MetricsBlock([doc.Metric(_("Expected mean score"), f"{mean:.0f}", max_score_text)]),
        doc.TextBlock(conclusion),
        doc.ChartBlock(chart),
    ]
    measure_cells = phrases.build_results_cells(results, table_rows)
    scores = [doc.Cell(f"{score:.0f}") for score in predictions.scores]
    bounds = zip(predictions.lower_bounds, predictions.upper_bounds, strict=True)
    ranges = [doc.Cell(phrases.format_range(int(low), int(high))) for low, high in bounds]
    columns = [
        (doc.Column(_("Pupil")), [doc.Cell(name) for name in results.get_names(table_rows)]),
        (doc.Column(_("Measure"), is_numeric=True, is_secondary=True), measure_cells),
        (doc.Column(_("Expected score"), is_numeric=True), scores),
        (doc.Column(_("Very likely range"), is_numeric=True), ranges),
    ]
    hint = _(
        "The range allows for the measure's error and for luck on the day. It does not allow for "
        "what pupils have learned since, or for questions that they remember."
    )
    table = doc.TableBlock.from_columns(_("Each pupil's expected score"), columns)
    pupils = doc.Section(_("Each pupil"), [doc.TextBlock(hint, "hint"), table], is_paginated=True)
    title = _("Predicted scores on “{title}”").format(title=booklet.title)
    sections = [doc.Section(_("The class"), overview), pupils]
    return doc.Report(title, _format_class_sitting(sitting), sections)
