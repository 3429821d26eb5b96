import numpy as np
from pytest import approx

from itembank.irt.base import Measures
from itembank.irt.rasch.model import Rasch
from itembank.irt.summary import summarize_measures
from scoring.analysis.bands import compute_confidence_intervals
from scoring.analysis.change import compute_changes
from scoring.analysis.groups import assign_teaching_groups, find_outliers
from scoring.analysis.readiness import ReadinessZone, classify_zones, compute_success_probabilities


def build_measures(abilities, error=0.5, extremes=None):
    pupil_count = len(abilities)
    return Measures(
        np.array(abilities, float),
        np.full(pupil_count, error),
        np.array(extremes or [0] * pupil_count),
    )


def test_summary_matches_manual_calculation():
    summary = summarize_measures(build_measures([-1, 0, 1], error=0.6))
    assert (summary.observed_sd, summary.sd, summary.reliability) == approx((1, 0.8, 0.64))
    assert summary.mean_error == approx(1 / 3**0.5)


def test_identical_measures_have_zero_sd_and_nonzero_mean_error():
    summary = summarize_measures(build_measures([2, 2, 2, 2]))
    assert (summary.sd, summary.reliability, summary.mean_error) == (0, None, 0.25)


def test_groups_follow_clusters_only_beyond_measurement_error():
    clusters = [-3] * 5 + [0] * 6 + [3] * 4
    assert assign_teaching_groups(build_measures(clusters)).tolist() == [0] * 5 + [1] * 6 + [2] * 4
    assert not assign_teaching_groups(build_measures(np.linspace(-0.7, 0.7, 30))).any()


def test_outliers_are_detected():
    assert find_outliers(build_measures([-2, -1, 0, 1, 2])).tolist() == [-1, 0, 0, 0, 1]
    assert find_outliers(build_measures([-2, 0, 2], error=1.5, extremes=[0, 0, 1])).tolist() == [
        0,
        0,
        1,
    ]


def test_zone_thresholds_are_five_brytes_from_ability():
    five_brytes = np.log(3)
    items = Rasch(
        np.array([-five_brytes - 0.01, -five_brytes + 0.01, five_brytes - 0.01, five_brytes + 0.01])
    )
    assert classify_zones(compute_success_probabilities(items, [0])[0]).tolist() == [
        ReadinessZone.CAN_DO,
        ReadinessZone.READY,
        ReadinessZone.READY,
        ReadinessZone.AHEAD,
    ]


def test_change_is_significant_only_beyond_least_significant_difference():
    assert compute_changes(
        build_measures([0, 0, 0]), build_measures([1.41, 1.42, -1.42])
    ).significances.tolist() == [0, 1, -1]


def test_extreme_score_interval_is_unbounded_on_one_side():
    bounds = build_measures([0, 0], extremes=[1, -1])
    assert (
        compute_confidence_intervals(bounds).upper_bounds[0],
        compute_confidence_intervals(bounds).lower_bounds[1],
    ) == (np.inf, -np.inf)
    assert compute_changes(bounds, build_measures([5, 5])).significances.tolist() == [0, 1]
    assert compute_changes(bounds, build_measures([-5, -5])).significances.tolist() == [-1, 0]
