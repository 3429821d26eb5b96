"""A Rasch calibration and its diagnostics, as plain data without NaN."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.irt.base import NOT_TAKEN, Floats, Integers
from itembank.irt.rasch import flags, item_fit
from itembank.irt.rasch.calibration import EstimationStatus, ItemPriors, RaschCalibration
from itembank.irt.rasch.dif import Dif, assign_strata, compute_mantel_haenszel
from itembank.irt.rasch.distractors import ChoiceStatistics, analyse_choices, find_alternative_key
from itembank.irt.rasch.flags import ItemFlag, ItemFlagType
from itembank.irt.rasch.item_fit import CurvePoint, MeanSquare, PersonMeasures, Separation
from itembank.irt.rasch.linking import calibrate_with_drift_check
from itembank.irt.rasch.local_dependence import DependentPair, find_dependent_pairs
from itembank.irt.responses import AdministrationDesign, Responses
from itembank.irt.scale import Scale


@dataclass(frozen=True)
class ItemReport:
    code: Annotated[str, "code"]
    status: Annotated[EstimationStatus, "standing"]
    respondent_count: Annotated[int, "takers"]
    correct_count: Annotated[int, "right"]
    difficulty: Annotated[float | None, "difficulty"]
    standard_error: Annotated[float | None, "standard_error"]
    prior_difficulty: Annotated[float | None, "known_difficulty"]
    infit: Annotated[MeanSquare | None, "infit"]
    outfit: Annotated[MeanSquare | None, "outfit"]
    point_measure: Annotated[float | None, "point_measure"]
    curve: Annotated[Sequence[CurvePoint], "curve"]
    choices: Annotated[Sequence[ChoiceStatistics], "choices"]
    flags: Annotated[list[ItemFlag], "notes"]  # by severity
    is_miskeyed: Annotated[bool, "miskeyed"]  # a key flag and a negative item-rest correlation

    @property
    def flag_text(self) -> str:
        return " ".join(flag.text for flag in self.flags)


@dataclass(frozen=True)
class RaschReport:
    design: AdministrationDesign
    items: Sequence[ItemReport]
    persons: PersonMeasures
    person_separation: Separation | None
    item_separation: Separation | None
    messages: Sequence[str]
    dependent_pairs: Sequence[DependentPair]
    dif: dict[str, list[Dif]]  # by grouping


def build_rasch_report(
    responses: Responses,
    priors: ItemPriors | None = None,
    scale: Scale = Scale(),  # noqa: B008 (frozen)
    report_progress: Callable[[float], None] = lambda fraction: None,
    reestimate: bool = False,
    keep_miskeyed: bool = False,
) -> RaschReport:
    """Calibrate `responses` and return a report in logits. `scale` affects only flag texts.

    With `reestimate`, `priors` set only the origin. A miskeyed item shrinks the scale, so unless
    `keep_miskeyed` is True the other items are estimated again without it.
    """
    priors = priors or ItemPriors.build_empty(len(responses.items))
    origin = priors.difficulties if reestimate else None
    full = _build_report(responses, priors, scale, origin, report_progress)
    is_miskeyed = np.array([item.is_miskeyed for item in full.items])
    if keep_miskeyed or not is_miskeyed.any():
        return full
    if not priors.has_difficulty.any():  # the others keep their mean, so the overall mean stays 0
        origin = np.array([item.difficulty for item in full.items], dtype=float)
    scores = np.where(is_miskeyed, NOT_TAKEN, responses.item_scores)
    try:
        reduced = _build_report(replace(responses, item_scores=scores), priors, scale, origin)
    except InputError:  # too few items remain
        return full
    items = [(full if item.is_miskeyed else reduced).items[i] for i, item in enumerate(full.items)]
    difficulties = [item.difficulty for item in items]
    if difficulties.count(None) > sum(item.difficulty is None for item in full.items):
        return full
    message = _("Left out while the other items were estimated, since they seem miskeyed: {}.")
    names = format_truncated_list(item.code for item in full.items if item.is_miskeyed)
    return replace(reduced, items=items, messages=[*reduced.messages, message.format(names)])


def _build_report(
    responses: Responses,
    priors: ItemPriors,
    scale: Scale,
    origin: Floats | None,
    report_progress: Callable[[float], None] = lambda fraction: None,
) -> RaschReport:
    """With `origin`, ignore `priors` and shift the difficulties to the mean of `origin`."""
    active_priors = priors if origin is None else ItemPriors.build_empty(len(responses.items))
    calibration, drift = calibrate_with_drift_check(responses, active_priors)
    if origin is not None and (common := ~np.isnan(origin) & calibration.has_estimate).any():
        shift = (origin - calibration.difficulties)[common].mean()
        calibration = replace(calibration, difficulties=calibration.difficulties + shift)
    report_progress(0.5)
    persons = PersonMeasures(responses.item_scores, calibration)
    items = list(_build_item_reports(responses, calibration, priors, persons))
    report_progress(0.7)
    pairs = find_dependent_pairs(responses.item_scores, calibration, persons)
    dif = {}
    if responses.groupings:
        strata = assign_strata(responses, persons)
        for name, grouping in responses.groupings.items():
            if results := compute_mantel_haenszel(responses.item_scores, strata, grouping):
                dif[name] = results

    for item in np.flatnonzero(~np.isnan(drift)).tolist():
        if all(flag.flag_type is not ItemFlagType.KEY for flag in items[item].flags):
            items[item].flags.append(flags.build_drift_flag(drift[item], scale))
    for name, results in dif.items():
        # Bonferroni correction: class C's 5% test alone gives many false positives.
        for entry in results:
            if entry.ets_class == "C" and entry.p_value < 0.05 / len(results):
                items[entry.item].flags.append(flags.build_dif_flag(name, entry))
    partners = defaultdict(list)
    for pair in pairs:
        partners[pair.first].append(responses.items[pair.second])
        partners[pair.second].append(responses.items[pair.first])
    for item, codes in partners.items():
        items[item].flags.append(flags.build_dependence_flag(format_truncated_list(codes)))
    for report in items:
        report.flags.sort(key=lambda flag: flag.flag_type)

    is_estimated = calibration.statuses == EstimationStatus.ESTIMATED
    estimates = calibration.difficulties[is_estimated]
    errors = calibration.standard_errors[is_estimated]
    return RaschReport(
        design=responses.design,
        items=items,
        persons=persons,
        person_separation=persons.compute_separation(),
        item_separation=item_fit.compute_separation(estimates, errors, np.ones(len(errors))),
        messages=[*responses.messages, *_describe_exclusions(responses, calibration, persons)],
        dependent_pairs=pairs,
        dif=dif,
    )


def _build_item_reports(
    responses: Responses, calibration: RaschCalibration, priors: ItemPriors, persons: PersonMeasures
) -> Iterator[ItemReport]:
    columns = np.ascontiguousarray(responses.item_scores.T)
    for item, (code, scores) in enumerate(zip(responses.items, columns, strict=True)):
        difficulty = calibration.difficulties[item]
        status = EstimationStatus(calibration.statuses[item])
        statistics = item_fit.ItemStatistics(persons, scores, difficulty)
        infit, outfit = statistics.compute_mean_squares()
        answers = responses.raw_answers.get(code)
        choices = analyse_choices(persons, answers, scores, difficulty) if answers else []
        # A wrong key explains any misfit, so its flag replaces the misfit flag.
        rest_z = statistics.compute_rest_z()
        key_flag = flags.build_key_flag(find_alternative_key(choices), rest_z)
        fit_flag = key_flag or flags.build_misfit_flag(infit, outfit)
        if priors.is_anchored[item]:  # even if nobody took it
            difficulty = priors.difficulties[item]
        yield ItemReport(
            code=code,
            status=status,
            respondent_count=statistics.respondent_count,
            correct_count=statistics.correct_total,
            difficulty=_to_optional_float(difficulty),
            standard_error=_to_optional_float(calibration.standard_errors[item]),
            prior_difficulty=_to_optional_float(priors.difficulties[item]),
            infit=infit,
            outfit=outfit,
            point_measure=statistics.compute_point_measure(),
            curve=statistics.compute_empirical_curve(),
            choices=choices,
            flags=[flag for flag in (fit_flag, flags.build_status_flag(status)) if flag],
            is_miskeyed=key_flag is not None and rest_z < 0,
        )


def _describe_exclusions(
    responses: Responses, calibration: RaschCalibration, persons: PersonMeasures
) -> Iterator[str]:
    def format_codes(indexes: Integers) -> str:
        return format_truncated_list(responses.items[index] for index in indexes.tolist())

    all_correct = _("Everyone got these items right, so they have no estimate: {}.")
    all_incorrect = _("Everyone got these items wrong, so they have no estimate: {}.")
    for status, message in (
        (EstimationStatus.ALL_CORRECT, all_correct),
        (EstimationStatus.ALL_INCORRECT, all_incorrect),
        (EstimationStatus.TOO_EASY, _("These items were too easy to have an estimate: {}.")),
        (EstimationStatus.TOO_HARD, _("These items were too hard to have an estimate: {}.")),
    ):
        if len(items := np.flatnonzero(calibration.statuses == status)):
            yield message.format(format_codes(items))
    if groups := calibration.unlinked_groups:
        yield _(
            "These groups of items are not linked to the rest, so they have no estimates: "
            "{groups}. A link needs pupils who took items from both sides, and did better now on "
            "one side, now on the other. Add such responses, or anchor an item of each group."
        ).format(groups=format_truncated_list(f"({format_codes(group)})" for group in groups))
    extreme = _("These pupils got all or none right, and are left out of the fit figures: {}.")
    for cases, message in (
        (~persons.has_measure, _("These pupils answered no item that has an estimate: {}.")),
        (persons.has_measure & ~persons.is_non_extreme, extreme),
    ):
        if rows := np.flatnonzero(cases[persons.cases.case_indexes]).tolist():
            yield message.format(format_truncated_list(responses.persons[row] for row in rows))


def _to_optional_float(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
