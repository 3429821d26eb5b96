"""The interface that each response model's calibrator implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

from btd_site.core.tables.writing import Rows
from itembank.calibration.priors import PriorMode
from itembank.irt.base import ModelType
from itembank.irt.graded.links import LinkFunction
from itembank.irt.rasch.flags import ItemFlag
from itembank.irt.responses import Responses
from itembank.irt.scale import Scale
from itembank.records import ItemRecord, Provenance

EXPORT_FILE_NAMES = {"xlsx": "calibration.xlsx", "winsteps": "winsteps.txt"}  # by role


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    scale: Scale = field(default_factory=Scale)  # of messages and exports only
    title: str = ""  # of exports
    prior_mode: PriorMode = PriorMode.REFINE
    verbose: bool = False  # add to the messages the diagnostics that pages show elsewhere
    keep_miskeyed: bool = False
    link: str | None = None
    method: str | None = None
    min_category_count: int = 1  # a score with fewer persons is merged with an adjacent score
    report_progress: Callable[[float], None] = lambda fraction: None


@dataclass(frozen=True)
class ItemEstimate:
    """The parameters that adoption gives an item."""

    difficulty: Annotated[float | None, "difficulty"]
    standard_error: Annotated[float | None, "standard_error"]
    provenance: Annotated[str, "provenance"]
    discrimination: Annotated[float | None, "discrimination"] = None
    thresholds: Annotated[Sequence[float] | None, "borders"] = None
    link: Annotated[str | None, "link"] = None

    def apply_to(self, record: ItemRecord) -> ItemRecord:
        return replace(
            record,
            difficulty=self.difficulty,
            standard_error=self.standard_error,
            provenance=Provenance(self.provenance),
            discrimination=self.discrimination,
            thresholds=tuple(self.thresholds or ()),
            link=LinkFunction(self.link) if self.link else None,
        )


@dataclass(frozen=True)
class ItemResult:
    code: Annotated[str, "code"]
    flags: Annotated[Sequence[ItemFlag], "notes"]  # by severity
    estimate: Annotated[ItemEstimate | None, "estimate"]  # None if adoption leaves the item as is


@dataclass(frozen=True, kw_only=True)
class CalibrationResult:
    """Each model adds its own statistics in a subclass. Pages and the API read the stored keys."""

    method: Annotated[str, "method"]
    messages: Annotated[Sequence[str], "messages"]
    is_linked: Annotated[bool, "tied"]  # some item has both a bank value and a new estimate
    is_unlinked: Annotated[bool, "adrift"]  # the bank has a scale, and no item links to it
    items: Annotated[Sequence[ItemResult], "items"]
    build_item_rows: Callable[[], Rows]  # a table that reads back as a bank
    exporters: Mapping[str, Callable[[], bytes]]  # by role, as in EXPORT_FILE_NAMES


class Calibrator(ABC):
    model_type: ClassVar[ModelType]
    option_names: ClassVar[tuple[str, ...]]  # the model-specific flags and form fields it accepts

    @abstractmethod
    def calibrate_items(
        self, responses: Responses, bank_items: Sequence[ItemRecord], options: CalibrationOptions
    ) -> CalibrationResult:
        """Estimate the items of `responses`, on the scale of `bank_items` if any are shared."""
