"""Convert a target and a precision from the user's `Scale` to logits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.planning.groups import Group
from design.planning.plans import Precision
from design.planning.target import Shape, Target
from itembank.irt.scale import Scale


def build_target(scale: Scale, mean: float, sd: float, shape: Shape) -> Target:
    return Target(scale.from_position(mean), scale.from_distance(sd), shape, scale)


def build_precision(
    scale: Scale, sem: float | None, length: int | None, segment: int | None = None
) -> Precision:
    return Precision(None if sem is None else scale.from_distance(sem), length, segment)


@contextmanager
def prefix_errors(group_name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{group_name}: {error}", code=error.code) from None


def validate_groups(groups: Sequence[Group]) -> None:
    if len(groups) < 2:
        message = _("Give the mean and spread of at least two groups.")
        raise InputError(message, code="group_count_out_of_range")
    if len({group.name for group in groups}) < len(groups):
        message = _("Two groups have the same name. Change one.")
        raise InputError(message, code="duplicate_group_name")
