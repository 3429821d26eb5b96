from itertools import product

import numpy as np
from pytest import approx

from btd_site.core.exceptions import InputError
from itembank.irt.base import NOT_TAKEN, Estimator
from itembank.irt.rasch.model import Rasch
from scoring.analysis.observations import (
    Observation,
    estimate_measures,
    find_invalid_totals,
    validate_totals,
)


def test_array_and_scalar_validation_agree_on_polytomous_items():
    max_scores = np.array([1, 3, 2])

    def is_rejected(triple):
        try:
            validate_totals(Observation(*triple), max_scores)
        except InputError:
            return True
        return False

    triples = list(product(range(-1, 8), repeat=3))
    is_invalid = find_invalid_totals(np.array(triples).T, max_scores)
    assert is_invalid.tolist() == list(map(is_rejected, triples))
    assert (is_rejected((2, 3, 5)), is_rejected((2, 3, 6))) == (False, True)


def test_totals_and_adaptive_returns_are_measured_together_in_order():
    model = Rasch(np.linspace(-2, 2, 4))
    adaptive = Observation(1, 4, 1, item_scores=[0, 1], positions=[4, 1])
    measures = estimate_measures(
        model, [Observation(1, 3, 2), adaptive, Observation(3, 4, 2)], Estimator.ML
    )
    patterns = [[1, 1, 0, NOT_TAKEN], [1, NOT_TAKEN, NOT_TAKEN, 0], [NOT_TAKEN, NOT_TAKEN, 1, 1]]
    assert measures.abilities == approx(model.estimate_abilities(np.array(patterns)).abilities)
    assert measures.extremes.tolist() == [0, 0, 1]
