"""A one-page report for a parent. It contains no data on any other pupil."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, MeasureMarker, VariableMap
from btd_site.core.collation import get_sort_key
from btd_site.core.models import User
from design.services.booklets import load_booklet_records
from itembank.irt.base import ExtremeScore, Floats, Integers
from itembank.irt.scale import Scale
from itembank.records import ItemRecord
from scoring.analysis.bands import Z_95, compute_confidence_intervals, compute_probabilities_above
from scoring.analysis.change import Significance, compute_changes
from scoring.analysis.readiness import ReadinessZone as Zone
from scoring.analysis.readiness import classify_zones, compute_success_probabilities
from scoring.models import Level, Return, Sitting
from scoring.reports import document as doc
from scoring.reports import phrases
from scoring.reports.difficulties import DifficultyRevisions
from scoring.reports.examples import format_topics, select_examples
from scoring.reports.results import collect_measures
from scoring.services.classes import get_namesake_labels
from scoring.services.levels import compute_level_indices, get_level_names

ZONE_COLORS = {Zone.CAN_DO: Color.MAIN, Zone.READY: Color.ACCENT, Zone.AHEAD: Color.MUTED}
MAX_TOPICS = 8


@dataclass(frozen=True)
class _PupilResult:
    saved: Return
    scale: Scale
    items: Sequence[ItemRecord]
    probabilities: Floats
    zones: Integers


def iter_pupil_reports(
    user: User, sitting: Sitting, returns: QuerySet[Return], include_content: bool
) -> Iterator[doc.Report]:
    """Yield a report for each of `returns`, by pupil. `include_content` adds example items."""
    bank = sitting.booklet.bank
    levels = list(bank.levels.all())
    earlier = (
        Return.filter_visible(user)
        .filter(
            sitting.build_earlier_filter("sitting__"),
            pupil__in=returns.values("pupil"),
            sitting__booklet__bank__likely=bank,
        )
        .select_related("sitting", "edition")
        .defer("edition__difficulties", "edition__keys")
    )
    previous = {saved.pupil_id: saved for saved in earlier.order_by("sitting__date", "sitting_id")}
    edition_ids = returns.order_by().values_list("edition", flat=True).distinct()
    previous_ids = (saved.edition_id for saved in previous.values())
    revisions = DifficultyRevisions({*edition_ids, *previous_ids})
    items: dict[int, Sequence[ItemRecord]] = {}
    ordered = returns.select_related("pupil").order_by("pupil")
    labels = get_namesake_labels(sitting.get_roster())
    date = phrases.format_date(sitting.date)
    subtitle = f"{sitting.booklet.title} · {sitting.school_class.name} · {date}"
    for saved in ordered.prefetch_related("edition"):
        if (edition := saved.edition).pk not in items:
            items[edition.pk] = load_booklet_records(saved.pool or sitting.booklet, edition)
        probabilities = compute_success_probabilities(edition.model, [saved.ability])[0]
        zones = classify_zones(probabilities)
        result = _PupilResult(saved, bank.scale, items[edition.pk], probabilities, zones)
        sections = [
            _build_measure_section(result, levels),
            _build_zones_section(result, include_content),
            *_build_progress_sections(saved, previous.get(saved.pupil_id), bank.scale, revisions),
            _build_explanation_section(result),
        ]
        title = labels.get(saved.pupil_id, saved.pupil.name)
        yield doc.Report(title, subtitle, sections, sitting.booklet, is_single_page=True)


def _get_zone_names() -> dict[Zone, str]:
    return {Zone.CAN_DO: _("Can do"), Zone.READY: _("Ready to learn"), Zone.AHEAD: _("Still ahead")}


def _build_measure_section(result: _PupilResult, levels: list[Level]) -> doc.Section:
    saved, scale = result.saved, result.scale
    name, measures = saved.pupil.name, collect_measures([saved])
    intervals = compute_confidence_intervals(measures)
    interval = phrases.format_interval(scale, intervals.lower_bounds[0], intervals.upper_bounds[0])
    error = phrases.format_error(scale, saved.standard_error)
    caveats = {
        _("rough"): saved.extreme,
        _("provisional"): saved.edition.provisional,
        _("to be marked again"): bool(saved.recheck),
    }
    caveat_text = ", ".join(caveat for caveat, is_applicable in caveats.items() if is_applicable)
    label = _("Measure ({caveats})").format(caveats=caveat_text) if caveat_text else _("Measure")
    metrics = [
        doc.Metric(label, scale.format_position(saved.ability), error),
        doc.Metric(_("Very likely range"), interval),
    ]
    blocks: list[doc.Block] = [_build_summary_text(result), doc.MetricsBlock(metrics)]
    if saved.recheck:
        warning = _(
            "The answer key was corrected after this test was marked. The teacher has yet to check "
            "the marks, so these results may change."
        )
        blocks.append(doc.TextBlock(warning, "warning"))
    locations = scale.to_position(saved.edition.model.locations)
    series = [
        MarkerSeries(locations[result.zones == zone], text, ZONE_COLORS[zone])
        for zone, text in _get_zone_names().items()
    ]
    margin = scale.to_distance(Z_95 * saved.standard_error)
    pointer = MeasureMarker(scale.to_position(saved.ability), margin, _truncate_name(name))
    description = _("Where {name} stands among the test's questions").format(name=name)
    hint = _(
        "Each block is a question, from the easiest to the hardest. The dot shows where {name} "
        "stands now, and the bar around it is the very likely range."
    )
    chart = VariableMap(description, scale.unit.plural, series, pointer=pointer)
    blocks += [doc.ChartBlock(chart), doc.TextBlock(hint.format(name=name), "hint")]
    if levels:
        level = get_level_names(levels)[compute_level_indices(levels, measures.abilities)[0]]
        metrics.append(doc.Metric(_("Level"), level))
        probabilities = compute_probabilities_above(measures, [entry.cut for entry in levels])[0]
        level_texts = (
            f"{entry.name}, {phrases.format_probability(probability)}"
            for entry, probability in zip(levels, probabilities, strict=True)
        )
        text = _("How likely it is that each level has been reached: {levels}.")
        blocks.append(doc.TextBlock(text.format(levels="; ".join(level_texts))))
    extreme_notices = {
        ExtremeScore.PERFECT: _(
            "{name} got every question tried right, so this test did not find their limit. They "
            "may be able to do more than is shown here. Harder questions would tell."
        ),
        ExtremeScore.ZERO: _(
            "The questions tried were all too hard to show what {name} can do, so this measure is "
            "only a rough guide. Easier questions would tell more."
        ),
    }
    if saved.extreme:
        text = extreme_notices[ExtremeScore(saved.extreme)]
        blocks.append(doc.TextBlock(text.format(name=name), "notice"))
    return doc.Section(_("Where {name} stands").format(name=name), blocks)


def _build_summary_text(result: _PupilResult) -> doc.TextBlock:
    can_do_count, ready_count, _ahead = np.bincount(result.zones, minlength=len(Zone)).tolist()
    if can_do_count and ready_count:
        text = _(
            "{name} can do the easiest {can} reliably, and is ready to learn the next {ready}."
        )
    elif can_do_count:
        text = _("{name} can do {can} of them reliably.")
    elif ready_count:
        text = _(
            "{name} is ready to learn the easiest {ready}. An easier test would show more of what "
            "they can already do."
        )
    else:
        text = _("An easier test would show what {name} can already do.")
    text = text.format(name=result.saved.pupil.name, can=can_do_count, ready=ready_count)
    prefix = _("This test has {total} questions, from easy to hard.")
    if result.saved.positions:
        prefix = _("This test chose {count} questions from {total}, which run from easy to hard.")
    prefix = prefix.format(count=result.saved.item_count, total=len(result.items))
    return doc.TextBlock(f"{prefix} {text}")


def _truncate_name(name: str, max_length: int = 22) -> str:
    return name if len(name) <= max_length else name[: max_length - 1] + "…"


def _build_zones_section(result: _PupilResult, include_content: bool) -> doc.Section:
    saved, items, probabilities = result.saved, result.items, result.probabilities
    notes = {
        Zone.CAN_DO: _("Gets questions like these right at least 3 times in 4."),
        Zone.READY: _("Gets these right some of the time. Practice helps most here."),
        Zone.AHEAD: _("Too hard for now, and nothing to worry about: these come later."),
    }
    if saved.edition.model_type.is_polytomous:
        notes[Zone.CAN_DO] = _("Earns at least 3 marks in 4 on questions like these.")
        notes[Zone.READY] = _("Earns some of the marks on these. Practice helps most here.")
    # An example must not contradict the pupil's observed score on that item.
    marks = list(zip(saved.observation.attempted_positions, saved.item_scores or (), strict=False))
    contradicted = {
        Zone.CAN_DO: {position - 1 for position, mark in marks if not mark},
        Zone.AHEAD: {position - 1 for position, mark in marks if mark},
    }
    has_content = include_content and any(item.text for item in items)
    topic_blocks = [] if has_content else _build_topic_table(result)
    panels = []
    for zone, title in _get_zone_names().items():
        zone_indices = np.flatnonzero(result.zones == zone).tolist()
        if not zone_indices:
            continue
        panel = doc.Panel(title, notes[zone], ZONE_COLORS[zone])
        if include_content:
            candidates = set(zone_indices) - contradicted.get(zone, set())
            nearest = sorted(candidates, key=lambda index: (abs(probabilities[index] - 0.5), index))
            panel = replace(panel, examples=select_examples(items, nearest, 3))
        if not panel.examples:
            count_text = ngettext("{count} question", "{count} questions", len(zone_indices))
            lines = [(_("In this test"), count_text.format(count=len(zone_indices)))]
            if not topic_blocks and (topics := format_topics(items, zone_indices)):
                lines.append((_("Topics"), topics))
            panel = replace(panel, lines=lines)
        panels.append(panel)
    return doc.Section(_("What that means"), [doc.PanelsBlock(panels), *topic_blocks])


def _build_topic_table(result: _PupilResult) -> list[doc.Block]:
    counts: dict[str, list[int]] = defaultdict(lambda: [0] * len(Zone))
    for item, zone in zip(result.items, result.zones, strict=True):
        counts[item.topic][zone] += 1
    if len(counts) < 2:
        return []
    top_topics = sorted(counts, key=lambda topic: -sum(counts[topic]))[:MAX_TOPICS]
    rows = [
        [doc.Cell(str(value)) for value in (topic or _("No topic"), *counts[topic])]
        for topic in sorted(top_topics, key=lambda topic: (not topic, get_sort_key(topic)))
    ]
    columns = [doc.Column(name, is_numeric=True) for name in _get_zone_names().values()]
    columns.insert(0, doc.Column(_("Questions on")))
    caution = _("These counts follow from the one measure. They are not marks for each topic.")
    return [doc.TableBlock(_("Questions by topic"), columns, rows), doc.TextBlock(caution, "hint")]


def _build_progress_sections(
    saved: Return, before: Return | None, scale: Scale, revisions: DifficultyRevisions
) -> list[doc.Section]:
    if before is None:
        return []
    change = compute_changes(collect_measures([before]), collect_measures([saved]))
    previous_text = _("On {date} the measure was {measure}.")
    if before.extreme:
        previous_text = _("On {date} the measure was roughly {measure}.")
    elif before.edition.provisional:
        previous_text = _("On {date} the provisional measure was {measure}.")
    conclusions = {
        Significance.HIGHER: _(
            "It has risen by {amount}. That is more than chance: real progress."
        ),
        Significance.LOWER: _(
            "It has fallen by {amount}, which is more than chance. A bad day can do this, so it "
            "is worth talking over with the teacher."
        ),
        Significance.NOT_SIGNIFICANT: _(
            "Two tests can differ this much by chance, so it is too soon to say how much has "
            "changed."
        ),
    }
    conclusion = conclusions[Significance(change.significances[0])]
    if not change.significances[0] and (before.extreme or saved.extreme):
        conclusion = _("A test was too easy or too hard to show how much it has changed.")
    if before.recheck:
        previous_text += " " + _("That test is to be marked again, so this comparison may change.")
    text = f"{previous_text} {conclusion}".format(
        date=phrases.format_date(before.sitting.date),
        measure=phrases.format_measure(scale, before.ability, before.standard_error),
        amount=scale.format_distance(abs(change.amounts[0])),
    )
    revision_notices = revisions.build_notice({before.edition_id, saved.edition_id})
    return [doc.Section(_("Since last time"), [doc.TextBlock(text), *revision_notices])]


def _build_explanation_section(result: _PupilResult) -> doc.Section:
    saved, scale = result.saved, result.scale
    text = _(
        "The measure is a place on a ruler of difficulty, marked in {unit}. It is not a percentage "
        "or a rank. It allows for how hard the questions were, so it can be compared from one "
        "test to the next. No test is exact: the range holds the true measure 19 times in 20."
    ).format(unit=scale.unit.plural)
    if scale.to_position(saved.ability - Z_95 * saved.standard_error) < 0:
        text += " " + _("As on a thermometer, a number below zero is just a place on the ruler.")
    tried = saved.observation.item_indices
    if saved.item_count < len(result.items) and 0.3 < result.probabilities[tried].mean() < 0.7:
        text += " " + _(
            "Pupils work the part of the test that suits them, so getting about half right is "
            "what should happen."
        )
    notice = phrases.build_provisional_notice(saved.edition.provisional)
    return doc.Section(_("How to read this"), [doc.TextBlock(text, "hint"), *notice])
