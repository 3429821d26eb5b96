"""The calibrator for the Rasch model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from itembank.calibration import base
from itembank.calibration.base import CalibrationOptions
from itembank.calibration.priors import PriorMode, build_item_priors
from itembank.calibration.rasch_tables import build_item_rows, build_workbook
from itembank.formats.responses.winsteps import write_winsteps
from itembank.irt.rasch.calibration import EstimationStatus
from itembank.irt.rasch.dif import Dif
from itembank.irt.rasch.flags import describe_method
from itembank.irt.rasch.item_fit import Separation
from itembank.irt.rasch.local_dependence import DependentPair
from itembank.irt.rasch.model import Rasch, validate_dichotomous_scores
from itembank.irt.rasch.report import ItemReport, build_rasch_report
from itembank.irt.responses import Responses
from itembank.irt.stored_keys import INLINE
from itembank.irt.summary import summarize_measures
from itembank.records import ItemRecord, Provenance

MAX_CALIBRATED_ERROR = 0.7  # logits; above it, a guess still has over half the weight


@dataclass(frozen=True)
class RaschItemResult(base.ItemResult):
    report: Annotated[ItemReport, INLINE]
    change: Annotated[float | None, "change"]  # from the bank's difficulty


@dataclass(frozen=True)
class AbilitySummary:
    mean: Annotated[float, "mean"]
    sd: Annotated[float, "sd"]
    target_sd: Annotated[float, "target_sd"]


@dataclass(frozen=True)
class GroupingDif:
    grouping: Annotated[str, "grouping"]
    dif: Annotated[Dif, INLINE]


@dataclass(frozen=True, kw_only=True)
class RaschResult(base.CalibrationResult):
    ability_histogram: Annotated[tuple[list[float], list[int]], "abilities"]  # values, counts
    ability_summary: Annotated[AbilitySummary, "pupils"]
    separations: Annotated[Mapping[str, Separation], "separation"]
    dependent_pairs: Annotated[Sequence[DependentPair], "pairs"]
    dif: Annotated[Sequence[GroupingDif], "dif"]


class RaschCalibrator(base.Calibrator):
    model_type = Rasch
    option_names = ("anchors", "refine", "winsteps", "keep_miskeyed")

    def calibrate_items(
        self, responses: Responses, bank_items: Sequence[ItemRecord], options: CalibrationOptions
    ) -> RaschResult:
        validate_dichotomous_scores(responses.item_scores)
        anchor = options.prior_mode is PriorMode.ANCHOR
        priors = build_item_priors(bank_items, responses.items, anchor)
        scale, reestimate = options.scale, options.prior_mode is PriorMode.REESTIMATE
        report = build_rasch_report(
            responses, priors, scale, options.report_progress, reestimate, options.keep_miskeyed
        )
        estimated = [item for item in report.items if item.difficulty is not None]
        is_linked = any(item.prior_difficulty is not None for item in estimated)
        is_unlinked = not is_linked and any(item.difficulty is not None for item in bank_items)
        guessed_codes = {item.code for item in bank_items if item.provenance is Provenance.GUESSED}
        measures = report.persons.get_measures()
        abilities, counts = np.unique(measures.abilities.round(2), return_counts=True)
        summary = summarize_measures(measures)
        separations = {"pupil": report.person_separation, "item": report.item_separation}
        return RaschResult(
            method=describe_method(report.design),
            messages=report.messages,
            is_linked=is_linked,
            is_unlinked=is_unlinked,
            items=[_build_result(item, is_unlinked, guessed_codes) for item in report.items],
            ability_histogram=(abilities.tolist(), counts.tolist()),
            ability_summary=AbilitySummary(summary.mean, summary.sd, summary.target_sd),
            separations={key: value for key, value in separations.items() if value},
            dependent_pairs=report.dependent_pairs,
            dif=[GroupingDif(name, dif) for name, difs in report.dif.items() for dif in difs],
            build_item_rows=lambda: build_item_rows(report, scale),
            exporters={
                "xlsx": lambda: build_workbook(report, responses, scale),
                "winsteps": lambda: write_winsteps(responses, priors, options.title),
            },
        )


def _build_result(item: ItemReport, is_unlinked: bool, guessed_codes: set[str]) -> RaschItemResult:
    """With `is_unlinked`, the estimate is provisional and has no error on the bank's scale."""
    estimate = change = None
    if item.status is EstimationStatus.ESTIMATED and item.difficulty is not None:
        is_imprecise = (
            item.code in guessed_codes and (item.standard_error or 0) > MAX_CALIBRATED_ERROR
        )
        provenance = Provenance.GUESSED if is_unlinked or is_imprecise else Provenance.CALIBRATED
        error = None if is_unlinked else item.standard_error
        estimate = base.ItemEstimate(item.difficulty, error, provenance)
        if item.prior_difficulty is not None:
            change = item.difficulty - item.prior_difficulty
    return RaschItemResult(item.code, item.flags, estimate, item, change)
