"""Plan a test by item information, for models that have no uniform design."""

from functools import lru_cache

import numpy as np

from design.planning.objectives import Objective
from design.planning.target import Target
from itembank.irt.base import Floats, Integers, ResponseModel

REVISITED_ITEM_COUNT = 10  # the first greedy choices are the least informed, so are re-evaluated
PRIOR_INFORMATION = 0.1  # keeps one extreme ability from dominating the first choices


def select_items_greedily(
    bank: ResponseModel, target: Target, min_length: int, max_length: int, sem: float
) -> tuple[Integers, float]:
    """Add the item that most reduces the variance until `sem` is reached; return (items, SEM).

    This is fast enough for a preview. Assembly achieves the same SEM or a slightly lower one.
    """
    objective, information = _compute_target_information(bank, target)
    total, selected = np.zeros((len(information), 1)), list[int]()
    while len(selected) < max_length and (
        len(selected) < min_length or objective.compute_sem(total) > sem
    ):
        variances = objective.compute_variance(PRIOR_INFORMATION + total + information)
        variances[selected] = np.inf
        selected.append(int(variances.argmin()))
        total += information[:, selected[-1:]]
    for position in 2 * [*range(min(len(selected), REVISITED_ITEM_COUNT))]:
        total -= information[:, [selected[position]]]
        variances = objective.compute_variance(total + information)
        variances[selected[:position] + selected[position + 1 :]] = np.inf
        selected[position] = int(variances.argmin())
        total += information[:, [selected[position]]]
    items = np.array(selected)
    return items[bank.locations[items].argsort()], objective.compute_sem(total)


@lru_cache(maxsize=8)
def _compute_target_information(bank: ResponseModel, target: Target) -> tuple[Objective, Floats]:
    objective = Objective.from_target(target)
    return objective, bank.compute_information(objective.abilities)
