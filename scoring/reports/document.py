"""A report's formatted content, which the HTML page and the PDF both render unchanged.

Each block has a template in templates/scoring/reports/blocks/ and a function in
typst/blocks.typ. Both read these field names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from btd_site.core.charts.axis import Color, Tick
from btd_site.core.charts.variable_map import VariableMap
from design.models import Booklet
from itembank.records import ItemRecord


@dataclass(frozen=True)
class TextBlock:
    kind: ClassVar[str] = "text"
    text: str
    style: Literal["plain", "hint", "notice", "warning"] = "plain"


@dataclass(frozen=True)
class Metric:
    label: str
    value: str
    note: str = ""
    term: str = ""  # the glossary's entry for the label


@dataclass(frozen=True)
class MetricsBlock:
    kind: ClassVar[str] = "metrics"
    metrics: Sequence[Metric]


@dataclass(frozen=True)
class ChartBlock:
    kind: ClassVar[str] = "chart"
    chart: VariableMap


@dataclass(frozen=True)
class IntervalBar:
    """A point and its interval, in per cent of the column width. An open end is unbounded."""

    low: float
    point: float
    high: float
    is_open_low: bool = False
    is_open_high: bool = False
    color: Color = Color.MAIN


@dataclass(frozen=True)
class Cell:
    text: str = ""
    url: str = ""
    tag: str = ""
    bar: IntervalBar | None = None


@dataclass(frozen=True)
class Column:
    heading: str
    is_numeric: bool = False
    is_secondary: bool = False  # hidden on narrow screens
    ticks: Sequence[Tick] = ()  # the axis of a column of bars
    reference_line: float | None = None  # position of a vertical line, in per cent


ColumnCells = tuple[Column, Sequence[Cell]]


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar[str] = "table"
    label: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def from_columns(cls, label: str, columns: Sequence[ColumnCells]) -> Self:
        headings, cells = zip(*columns, strict=True)
        return cls(label, headings, list(zip(*cells, strict=True)))

    @property
    def cells(self) -> list[list[tuple[Column, Cell]]]:
        return [list(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class ExampleItem:
    caption: str
    item: ItemRecord


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    color: Color
    lines: Sequence[tuple[str, str]] = ()  # bold label, text
    examples: Sequence[ExampleItem] = ()


@dataclass(frozen=True)
class PanelsBlock:
    kind: ClassVar[str] = "panels"
    panels: Sequence[Panel]
    is_stacked: bool = False  # vertical; the default is side by side


Block = TextBlock | MetricsBlock | ChartBlock | TableBlock | PanelsBlock


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_collapsed: bool = False  # HTML only
    is_paginated: bool = False  # HTML only


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    sections: Sequence[Section]
    booklet: Booklet | None = None  # that the examples come from
    is_single_page: bool = False
