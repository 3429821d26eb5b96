"""Input types for printing: booklet content and layout options."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from btd_site.core.i18n import gettext as _
from design.planning.stopping import StoppingRule
from itembank.irt.base import Estimator, ResponseModel
from itembank.irt.scale import Scale
from itembank.records import ItemRecord, Kind

MAX_SCHOOL_LENGTH = 80
MAX_INSTRUCTIONS_LENGTH = 600
# In the order of Layout's fields. Forms, the API, commands, Typst and cache keys use these names.
LAYOUT_KEYS = (
    "paper", "write_in", "columns", "large_print", "saddle_stitch", "school", "instructions"
)  # fmt: skip


class PaperSize(StrEnum):
    A4 = "a4"
    LETTER = "letter"


@dataclass(frozen=True)
class TrialItem:
    """An uncalibrated item. It has a letter, and counts in neither the score nor the rule."""

    item: ItemRecord
    follows: int  # the position of the numbered item before it; 0 puts it first


@dataclass(frozen=True)
class PrintableBooklet:
    title: str
    code: str
    items: tuple[ItemRecord, ...]  # in booklet order
    rule: StoppingRule | None  # None is a fixed test
    images: Mapping[str, bytes] = field(default_factory=dict)
    trial_items: tuple[TrialItem, ...] = ()  # lettered A, B, C… in the order of their positions

    @cached_property
    def rubrics(self) -> Mapping[str, Sequence[str]]:
        """By item code, a description of each score from 0. Empty if all items are dichotomous."""
        items = (*self.items, *(trial.item for trial in self.trial_items))
        return {item.code: _get_rubric(item) for item in items if item.is_polytomous}


def _get_rubric(item: ItemRecord) -> Sequence[str]:
    if item.rubric:
        return item.rubric
    if item.max_score == 1:
        return [_("Wrong."), _("Right.")]
    is_parts = item.kind is Kind.PARTS
    line = _("Parts right: {score} of {max}.") if is_parts else _("{score} of {max}.")
    return [line.format(score=score, max=item.max_score) for score in range(item.max_score + 1)]


@dataclass(frozen=True)
class Layout:
    paper: PaperSize = PaperSize.A4
    write_in: bool = False  # pupils answer in the booklet, and need no answer sheet
    columns: int = 1  # or 2
    large_print: bool = False
    saddle_stitch: bool = False  # two pages a side, in the order for folding
    school: str = ""
    instructions: str = ""  # item markup, added to the cover

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Read LAYOUT_KEYS from `values`. A missing key has its default."""
        return cls(*(values.get(key, default) for key, default in cls().to_dict().items()))

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(LAYOUT_KEYS, astuple(self), strict=True))


@dataclass(frozen=True)
class ScoringTableInput:
    model: ResponseModel  # with `has_sufficient_total`; items in booklet order
    scale: Scale = field(default_factory=Scale)
    estimator: Estimator = Estimator.ML
    is_provisional: bool = False


@dataclass(frozen=True)
class NamedPupil:
    name: str
    start: int | None = None  # a suggested starting position
    url: str = ""  # printed as a QR code
