"""The calibrator for Samejima's graded response model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from btd_site.core.i18n import gettext as _
from btd_site.core.tables.writing import Rows
from itembank.calibration import base
from itembank.calibration.base import CalibrationOptions
from itembank.calibration.graded_tables import build_item_rows, build_loading_rows, build_workbook
from itembank.calibration.priors import DEFAULT_ERROR, MIN_ERROR, PriorMode
from itembank.formats.responses.graded_scores import get_known_max_scores, normalize_graded_scores
from itembank.graded_items import build_item_model, replace_parameters
from itembank.irt.graded.calibration import EstimationMethod, ItemCalibration, calibrate_graded
from itembank.irt.graded.factors import analyze_factors
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded, as_graded
from itembank.irt.graded.scaling import fit_linking_constants, interpolate_thresholds
from itembank.irt.rasch.flags import ItemFlag, ItemFlagType
from itembank.irt.responses import Responses
from itembank.records import ItemRecord, Provenance, find_item_error

MAX_CALIBRATED_ERROR = 0.5  # of a location, in θ; above it a new item is provisional
MIN_DRIFT = 0.3  # in θ; drift must also exceed three standard errors


@dataclass(frozen=True)
class GradedItemResult(base.ItemResult):
    """The estimates from the responses alone, on the bank's scale."""

    category_counts: Annotated[Sequence[int], "counts"]
    discrimination: Annotated[float | None, "a"]
    thresholds: Annotated[Sequence[float], "borders"]
    standard_errors: Annotated[Sequence[float], "errors"]  # of a, b1, b2…


@dataclass(frozen=True)
class FactorSummary:
    eigenvalues: Annotated[Sequence[float], "eigenvalues"]
    has_second_factor: Annotated[bool, "second"]
    loadings: Annotated[Rows, "loadings"]


@dataclass(frozen=True, kw_only=True)
class GradedResult(base.CalibrationResult):
    link: Annotated[LinkFunction, "link"]
    factors: Annotated[FactorSummary | None, "factors"]


class GradedCalibrator(base.Calibrator):
    model_type = Graded
    option_names = ("link", "method", "merge_thin")

    def calibrate_items(
        self, responses: Responses, bank_items: Sequence[ItemRecord], options: CalibrationOptions
    ) -> GradedResult:
        link = LinkFunction(options.link or LinkFunction.LOGISTIC)
        method = EstimationMethod(options.method or EstimationMethod.MARGINAL)
        max_scores = get_known_max_scores(bank_items)
        responses = normalize_graded_scores(responses, max_scores)
        fit = calibrate_graded(responses, link, method, options.min_category_count, max_scores)
        options.report_progress(0.7)
        factors = analyze_factors(fit.item_scores)
        stored = {
            item.code: item
            for item in bank_items
            if item.thresholds and item.provenance is not Provenance.GUESSED
        }
        messages, items = list(fit.messages), fit.items
        common = [_build_record(item) for item in fit.estimated_items if item.code in stored]
        if common:
            new = as_graded(build_item_model(common))
            old = as_graded(build_item_model([stored[record.code] for record in common]))
            factor, shift = fit_linking_constants(new, old)
            items = [_rescale_item(item, factor, shift) for item in items]
            message = _(
                "Items that tie these responses to the bank: {count}. On its ruler the pupils have "
                "a mean of {mean} and a spread of {sd}."
            )
            mean, sd = options.scale.format_position(shift), options.scale.format_distance(factor)
            messages.append(message.format(count=len(common), mean=mean, sd=sd))
        is_unlinked = bool(stored) and not common
        item_notes = []
        if options.verbose:
            if fit.log_likelihood is not None:
                messages.append(f"Log likelihood: {fit.log_likelihood:.4f}.")
            messages += factors.format_notes() if factors else ()
            item_notes = [f"{item.code}: {note}" for item in items for note in item.notes]
        summary = None
        if factors:
            codes = [item.code for item in fit.estimated_items]
            _header, *loadings = build_loading_rows(codes, factors)
            eigenvalues = factors.eigenvalues[:12].tolist()
            summary = FactorSummary(eigenvalues, factors.has_second_factor, loadings)
        description = method.format_description(link)
        return GradedResult(
            method=description,
            messages=[*messages, *item_notes],
            is_linked=bool(common),
            is_unlinked=is_unlinked,
            items=[
                _build_item_result(item, stored.get(item.code), options.prior_mode, is_unlinked)
                for item in items
            ],
            link=link,
            factors=summary,
            build_item_rows=lambda: build_item_rows(items),
            exporters={"xlsx": lambda: build_workbook(items, factors, [description, *messages])},
        )


def _rescale_item(item: ItemCalibration, factor: float, shift: float) -> ItemCalibration:
    """Return `item` on the scale whose θ is `factor` × the sample's θ + `shift`."""
    if item.discrimination is None:
        return item
    errors = [e * factor if index else e / factor for index, e in enumerate(item.standard_errors)]
    return replace(
        item,
        discrimination=item.discrimination / factor,
        thresholds=tuple(factor * threshold + shift for threshold in item.thresholds),
        standard_errors=tuple(errors),
        location_error=item.location_error and item.location_error * factor,
    )


def _build_record(item: ItemCalibration) -> ItemRecord:
    record = ItemRecord(item.code, standard_error=item.location_error)
    thresholds = interpolate_thresholds(item).tolist()
    return replace_parameters(record, item.discrimination or 0, thresholds, item.link)


def _build_item_result(
    item: ItemCalibration, old: ItemRecord | None, prior_mode: PriorMode, is_unlinked: bool
) -> GradedItemResult:
    is_misfit = item.exclusion_reason or item.categories.sparse_labels
    flag_type = ItemFlagType.MISFIT if is_misfit else ItemFlagType.INFO
    flags, estimate = [ItemFlag(flag_type, text) for text in item.notes], None
    if item.thresholds:
        new = _build_record(item)
        if old and _has_drifted(old, new):
            text = _("It has moved from where the bank has it. Was it reworded, or taught?")
            flags.insert(0, ItemFlag(ItemFlagType.DRIFT, text))
        if old and prior_mode is PriorMode.REFINE:
            new = _combine_estimates(old, new)
        is_imprecise = not old and (new.standard_error or 0) > MAX_CALIBRATED_ERROR
        provenance = Provenance.GUESSED if is_unlinked or is_imprecise else Provenance.CALIBRATED
        if error := find_item_error(replace(new, provenance=provenance)):
            flags.insert(0, ItemFlag(ItemFlagType.MISFIT, _("Left out: {}").format(error)))
        elif not (old and prior_mode is PriorMode.ANCHOR):
            curve = new.discrimination, new.thresholds, item.link
            estimate = base.ItemEstimate(new.difficulty, new.standard_error, provenance, *curve)
    parameters = item.discrimination, item.thresholds, item.standard_errors
    return GradedItemResult(item.code, flags, estimate, item.categories.counts, *parameters)


def _compute_variance(record: ItemRecord) -> float:
    return max(record.standard_error or DEFAULT_ERROR, MIN_ERROR) ** 2


def _has_drifted(old: ItemRecord, new: ItemRecord) -> bool:
    change = abs((new.difficulty or 0) - (old.difficulty or 0))
    return change > max(MIN_DRIFT, 3 * math.sqrt(_compute_variance(old) + _compute_variance(new)))


def _combine_estimates(old: ItemRecord, new: ItemRecord) -> ItemRecord:
    """Return the mean of `old` and `new`, weighted by the precision of their locations."""
    weights = [1 / _compute_variance(old), 1 / _compute_variance(new)]
    parameters = [(record.discrimination or 0, *record.thresholds) for record in (old, new)]
    slope, *thresholds = np.average(parameters, axis=0, weights=weights).tolist()
    pooled = replace_parameters(new, slope, thresholds, new.link)
    return replace(pooled, standard_error=sum(weights) ** -0.5)
