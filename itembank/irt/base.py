"""The interface that each response model implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itembank.irt.scale import Unit

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]
ItemIndices = Integers | Mask | Sequence[int] | slice

NOT_TAKEN = -1  # in a matrix of item scores; a skipped item is 0, not this


class Estimator(StrEnum):
    ML = "ml"
    WARM = "wle"
    EAP = "eap"  # requires a scale on which the population is standard normal


class ExtremeScore(IntEnum):
    ZERO = -1
    NONE = 0
    PERFECT = 1


@dataclass(frozen=True)
class Measures:
    """Ability estimates. Each array has shape (persons,)."""

    abilities: Floats
    standard_errors: Floats
    extremes: Integers  # ExtremeScore values: such a measure is a bound, not an estimate


class ItemParameters(NamedTuple):
    location: float  # the difficulty; with `thresholds`, their mean
    thresholds: Sequence[float] = ()
    discrimination: float | None = None


class ResponseModel(ABC):
    """Calibrated items. The class attributes describe the model and need no items.

    Item curves have shape (abilities, items), and category curves (abilities, items, scores).
    A score above an item's maximum has probability 0 and a finite log probability.
    """

    name: ClassVar[str]  # stored in banks, editions and files
    units: ClassVar[tuple[Unit, ...]]  # the default first
    estimators: ClassVar[tuple[Estimator, ...]]
    is_polytomous: ClassVar[bool]  # items have thresholds, and a score may exceed 1
    has_sufficient_total: ClassVar[bool]  # the total score determines the ability estimate
    has_discrimination: ClassVar[bool]  # a slope per item, defined under a link function
    supports_uniform_design: ClassVar[bool]  # Wright and Douglas's T(H, W, L) applies
    do_not_call_in_templates = True  # templates read the attributes above from the class

    @classmethod
    @abstractmethod
    def from_parameters(cls, parameters: Sequence[ItemParameters], link: str | None) -> Self: ...

    def __len__(self) -> int:
        return len(self.max_scores)

    @property
    @abstractmethod
    def locations(self) -> Floats: ...

    @property
    @abstractmethod
    def max_scores(self) -> Integers: ...

    @property
    @abstractmethod
    def threshold_ranges(self) -> tuple[Floats, Floats]:
        """Each item's lowest threshold, and its highest."""

    @abstractmethod
    def select_items(self, indices: ItemIndices) -> Self: ...

    @abstractmethod
    def compute_log_likelihoods(self, abilities: ArrayLike) -> tuple[Floats, Floats]:
        """Return the log of each category curve, and that log's derivative in ability."""

    def compute_category_probabilities(self, abilities: ArrayLike) -> Floats:
        return np.exp(self.compute_log_likelihoods(abilities)[0])

    @abstractmethod
    def compute_expected_scores(self, abilities: ArrayLike) -> Floats: ...

    @abstractmethod
    def compute_information(self, abilities: ArrayLike) -> Floats: ...

    def compute_log_information(self, abilities: ArrayLike) -> Floats:
        return np.log(self.compute_information(abilities))

    @abstractmethod
    def estimate_abilities(
        self, item_scores: Integers, estimator: Estimator = Estimator.ML
    ) -> Measures:
        """`item_scores` has shape (persons, items), with at least one item taken per person."""

    def estimate_from_totals(
        self,
        easiest: ArrayLike,
        hardest: ArrayLike,
        scores: ArrayLike,
        estimator: Estimator = Estimator.ML,
    ) -> Measures:
        """Requires `has_sufficient_total`. Positions count from 1, and both ends are included."""
        raise TypeError(f"The total score is not sufficient under the {self.name} model.")


ModelType = type[ResponseModel]


def find_unique_rows(matrix: Integers) -> tuple[Integers, Integers, Integers]:
    """Return each distinct row's first index, each row's distinct index, and the counts."""
    keys = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


def compute_standard_errors(model: ResponseModel, abilities: ArrayLike) -> Floats:
    """Return the SEM at `abilities` of a test with all of `model`'s items."""
    return 1 / np.sqrt(model.compute_information(abilities).sum(axis=-1))
