"""Detect drift from a bank's difficulties, and link two banks by common items."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import Floats, Mask
from itembank.irt.rasch.calibration import ItemPriors, RaschCalibration, calibrate_rasch
from itembank.irt.responses import Responses

DRIFT_LOGITS = 0.5  # a smaller displacement hardly changes a measure
DRIFT_Z = 3.0
MIN_ANCHOR_ERROR = 0.1  # logits, during the drift check
RELEASED_ERROR = 5.0  # a prior so weak that it only keeps an extreme item finite
MIN_COMMON_ITEMS = 3


@dataclass(frozen=True)
class ScaleLink:
    shift: float  # added to the other bank's difficulties, it puts them on this bank's scale
    error: float
    residuals: Floats  # by common item: difficulty − other difficulty − shift
    is_used: Mask


def calibrate_with_drift_check(
    responses: Responses, priors: ItemPriors
) -> tuple[RaschCalibration, Floats]:
    """Return the calibration and each item's drift in logits, which is NaN if it has none.

    A drifted item is still anchored or refined. The other items are estimated without its prior,
    unless half or more of the checked items have drifted.
    """
    fit_model = partial(calibrate_rasch, responses.item_scores, responses.design, responses.starts)
    drift = np.full(len(responses.items), np.nan)
    calibration = fit_model(priors)
    is_checked = priors.has_difficulty & calibration.has_estimate
    if is_checked.sum() < MIN_COMMON_ITEMS:
        return calibration, drift
    errors, is_anchored = priors.standard_errors, priors.is_anchored
    relaxed_errors = np.where(is_anchored, np.fmax(errors, MIN_ANCHOR_ERROR), errors)
    relaxed = ItemPriors(priors.difficulties, relaxed_errors, np.zeros_like(is_checked))
    refined = fit_model(relaxed) if is_anchored.any() else calibration
    has_drifted = _detect_drift(refined, relaxed, is_checked)
    if not has_drifted.any():
        return calibration, drift
    errors = np.where(has_drifted, RELEASED_ERROR, errors)
    released = fit_model(ItemPriors(priors.difficulties, errors, is_anchored & ~has_drifted))
    displacements = released.difficulties - priors.difficulties
    drift = np.where(has_drifted & (np.abs(displacements) > DRIFT_LOGITS), displacements, np.nan)
    is_fixed = has_drifted | (is_anchored & calibration.has_estimate)
    if 2 * has_drifted.sum() < is_checked.sum():
        difficulties = np.where(is_fixed, calibration.difficulties, released.difficulties)
        errors = np.where(is_fixed, calibration.standard_errors, released.standard_errors)
        calibration = replace(calibration, difficulties=difficulties, standard_errors=errors)
    return calibration, drift


def _detect_drift(refined: RaschCalibration, priors: ItemPriors, is_checked: Mask) -> Mask:
    """Return a mask of the items whose estimate, with its prior removed, is far from that prior."""
    variances = priors.standard_errors[is_checked] ** 2
    explained = np.maximum(variances - refined.standard_errors[is_checked] ** 2, 1e-6 * variances)
    displacements = (refined.difficulties - priors.difficulties)[is_checked] * variances / explained
    errors = variances / np.sqrt(explained)
    # One drifted item displaces all the others slightly in the opposite direction.
    displacements -= np.median(displacements[errors <= 2 * np.median(errors)])
    has_drifted = is_checked.copy()
    has_drifted[is_checked] = np.abs(displacements) > np.maximum(DRIFT_LOGITS, DRIFT_Z * errors)
    return has_drifted


def estimate_link(
    difficulties: Floats, errors: Floats, other_difficulties: Floats, other_errors: Floats
) -> ScaleLink:
    """Return the link from the common items' difficulties in two banks. Errors may be NaN."""
    if len(difficulties) < MIN_COMMON_ITEMS:
        message = _(
            "A link needs at least {minimum} items with the same question and a measured "
            "difficulty in both banks. These have {count}. Items without text must have equal ids."
        ).format(minimum=MIN_COMMON_ITEMS, count=len(difficulties))
        raise InputError(message, code="too_few_common_items")
    differences = difficulties - other_difficulties
    variances = np.nan_to_num(errors) ** 2 + np.nan_to_num(other_errors) ** 2
    distances = np.abs(differences - np.median(differences))
    robust_sd = 1.4826 * np.median(distances)  # from the median absolute deviation
    sds = np.maximum(np.sqrt(variances), robust_sd)
    is_used = distances <= np.maximum(DRIFT_LOGITS, DRIFT_Z * sds)
    shift = float(differences[is_used].mean())
    # Items disagree by more than their errors allow when the banks differ in more than origin.
    variance = max(differences[is_used].var(ddof=1), variances[is_used].mean())
    return ScaleLink(shift, float(np.sqrt(variance / is_used.sum())), differences - shift, is_used)
