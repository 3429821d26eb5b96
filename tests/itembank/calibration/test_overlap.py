import numpy as np
import pytest

from itembank.calibration.overlap import find_shared_responses
from itembank.irt.responses import Responses
from tests.support import simulated_responses as simulated


def simulate_class(rng, person_count, item_count, mean=0, sd=1.2):
    """Return responses whose persons have the ids 1, 2, 3…"""
    abilities = rng.normal(mean, sd, person_count)
    scores = simulated.draw_scores(rng, abilities, np.linspace(-1.5, 1.5, item_count))
    items = [f"I{index}" for index in range(item_count)]
    return Responses([], items, scores, person_hashes=np.arange(1, person_count + 1))


@pytest.mark.parametrize("item_count", [3, 6, 10, 20])
@pytest.mark.parametrize("person_counts", [(25, 25), (30, 1000), (1000, 30)])
@pytest.mark.parametrize(("mean", "sd"), [(0, 1.2), (3, 0.5)])
def test_independent_classes_have_no_common_responses(item_count, person_counts, mean, sd):
    rng = np.random.default_rng(1)
    for _trial in range(20):
        earlier = simulate_class(rng, person_counts[0], item_count)
        responses = simulate_class(rng, person_counts[1], item_count, mean, sd)
        assert not find_shared_responses(responses, earlier).any()


def test_renumbered_rows_are_matched_by_pattern():
    responses = simulate_class(np.random.default_rng(1), 61, 12)
    earlier_scores = np.delete(responses.item_scores, 55, axis=0)
    earlier = Responses([], responses.items, earlier_scores, person_hashes=np.arange(1, 61))
    is_shared = find_shared_responses(responses, earlier)
    assert np.flatnonzero(~is_shared.any(axis=1)).tolist() == [55]
