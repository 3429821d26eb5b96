"""A user-defined difficulty scale, such as Winsteps defines with UMEAN and USCALE."""

from dataclasses import dataclass

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.scale import Scale, Unit


@dataclass(frozen=True)
class CustomScale(Scale):
    units_per_logit: float = 1.0

    @property
    def per_logit(self) -> float:
        return self.units_per_logit


DeclaredUnit = Unit | CustomScale | None  # supplied by the user if the file states no unit


def build_custom_scale(origin: float | None, per_logit: float | None) -> CustomScale:
    if origin is None or per_logit is None or not 1e-3 <= per_logit <= 1e6:
        message = _("Enter the value of zero logits, and 0.001 to 1,000,000 units per logit.")
        raise InputError(message, code="invalid_scale")
    return CustomScale(Unit.LOGIT, origin, per_logit)
