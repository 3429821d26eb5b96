"""One-dimensional searches. Importing scipy's would double a file command's run time."""

from bisect import bisect_left
from collections.abc import Callable

GOLDEN_SECTION = (5**0.5 - 1) / 2


def minimize_scalar(
    cost: Callable[[float], float], low: float, high: float, tolerance: float
) -> float:
    """Return the argument that minimises a unimodal `cost`, by golden-section search."""
    lower_probe = high - GOLDEN_SECTION * (high - low)
    upper_probe = low + GOLDEN_SECTION * (high - low)
    lower_cost, upper_cost = cost(lower_probe), cost(upper_probe)
    while high - low > tolerance:
        if lower_cost <= upper_cost:
            high, upper_probe, upper_cost = upper_probe, lower_probe, lower_cost
            lower_probe = high - GOLDEN_SECTION * (high - low)
            lower_cost = cost(lower_probe)
        else:
            low, lower_probe, lower_cost = lower_probe, upper_probe, upper_cost
            upper_probe = low + GOLDEN_SECTION * (high - low)
            upper_cost = cost(upper_probe)
    return lower_probe if lower_cost <= upper_cost else upper_probe


def find_first_true(predicate: Callable[[int], bool], numbers: range, initial: int) -> int:
    """Return the first of `numbers` for which the monotone `predicate` is true, or `numbers.stop`.

    Exponential search from `initial`, then bisection.
    """
    low, high, step = numbers.start, numbers.stop, 1
    probe = min(max(initial, low), high - 1)
    while low <= probe < high:
        if predicate(probe):
            high, probe = probe, probe - step
        else:
            low, probe = probe + 1, probe + step
        step *= 2
    return low + bisect_left(range(low, high), True, key=predicate)
