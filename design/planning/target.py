"""The target G(M, S, D): the assumed distribution of the abilities to be measured."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import NormalDist
from typing import Self

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.scale import MAX_LOGITS, Scale, Unit

MAX_SD = 8.0  # logits
EDGE_Z_SCORE = 2.0  # a target's edges are M ± 2S
LOGITS = Scale(Unit.LOGIT)


def validate_range(
    name: str, label: str, value: float, scale: Scale, limits: tuple[float, float] | None = None
) -> None:
    """Check `value` in logits: a distance against `limits`, or a position against ±MAX_LOGITS.

    The InputError gives the value and the limits, rounded inwards, on `scale`.
    """
    low, high = limits or (-MAX_LOGITS, MAX_LOGITS)
    if not low <= value <= high:
        convert = scale.to_distance if limits else scale.to_position
        low, high = math.ceil(convert(low) * 100) / 100, math.floor(convert(high) * 100) / 100
        message = _("{label} must be from {low:.7g} to {high:.7g} {unit}; got {value:.7g}.").format(
            label=label, low=low, high=high, unit=scale.unit.plural, value=convert(value)
        )
        raise InputError(message, name, code=f"{name}_out_of_range")


class Shape(StrEnum):
    INTERVAL = "interval"
    NORMAL = "normal"


@dataclass(frozen=True)
class Target:
    mean: float
    sd: float
    shape: Shape = Shape.INTERVAL
    scale: Scale = field(default=LOGITS, compare=False)  # only for the values in range errors

    def __post_init__(self) -> None:
        validate_range("sd", _("The spread (sd)"), self.sd, self.scale, (0, MAX_SD))
        validate_range("mean", _("The mean"), self.mean, self.scale)

    @property
    def lowest(self) -> float:
        return self.mean - EDGE_Z_SCORE * self.sd

    @property
    def highest(self) -> float:
        return self.mean + EDGE_Z_SCORE * self.sd

    @classmethod
    def from_bounds(cls, lowest: float, highest: float, shape: Shape, scale: Scale) -> Self:
        if highest < lowest:
            message = _("The highest measure must be above the lowest.")
            raise InputError(message, "highest", code="bounds_out_of_order")
        return cls((lowest + highest) / 2, (highest - lowest) / (2 * EDGE_Z_SCORE), shape, scale)

    @classmethod
    def from_items(
        cls,
        easy: float | None,
        just_right: float | None,
        hard: float | None,
        shape: Shape,
        tail_proportion: float | None = None,
        scale: Scale = LOGITS,
    ) -> Self:
        """From any two marker items' difficulties, as in the paper's Example 1.

        `easy` is too hard for only a few, and `hard` for all but a few. They mark M ± 2S, unless
        the target is normal and the user gives `tail_proportion`, the size of "a few".
        """
        if easy is None and just_right is not None and hard is not None:
            easy = 2 * just_right - hard
        if hard is None and just_right is not None and easy is not None:
            hard = 2 * just_right - easy
        if easy is None or hard is None:
            raise InputError(_("Pick two of the three items."), code="too_few_markers")
        if hard < easy:
            message = _("The easy, just right and hard items must rise in difficulty.")
            raise InputError(message, code="markers_out_of_order")
        z_score = EDGE_Z_SCORE
        if tail_proportion and shape is Shape.NORMAL:
            z_score = NormalDist().inv_cdf(1 - tail_proportion)
        return cls((easy + hard) / 2, (hard - easy) / (2 * z_score), shape, scale)
