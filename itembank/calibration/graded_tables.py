"""A graded calibration as tables."""

from collections.abc import Iterator, Sequence

from btd_site.core.tables.writing import Cell, Rows, encode_xlsx
from itembank.irt.graded.calibration import ItemCalibration
from itembank.irt.graded.factors import FactorAnalysis, Rotation, rotate_loadings


def build_item_rows(items: Sequence[ItemCalibration]) -> Iterator[list[Cell]]:
    """Yield a table of `items` that `read_bank` accepts."""
    names = ["a", *(f"b{k + 1}" for k in range(max(len(item.thresholds) for item in items)))]
    yield ["item", *names, *(f"{name}_se" for name in names), "link", "note"]

    def pad_cells(values: Sequence[float | None]) -> list[Cell]:
        return [*values, *[None] * (len(names) - len(values))]

    for item in items:
        values = pad_cells([item.discrimination, *item.thresholds])
        errors = pad_cells(item.standard_errors)
        yield [item.code, *values, *errors, item.link.value, " ".join(item.notes)]


def _build_score_rows(items: Sequence[ItemCalibration]) -> Iterator[list[Cell]]:
    yield ["item", "score", "persons", "counted_as"]
    for item in items:
        for merged_score, scores in enumerate(item.categories.merged):
            for score in scores:
                yield [item.code, score, item.categories.counts[score], merged_score]


def build_loading_rows(codes: Sequence[str], factors: FactorAnalysis) -> Iterator[list[Cell]]:
    """Yield each item's one-factor loading, then the columns of Samejima's Table 1."""
    pairs = {"unrotated": factors.two_factor_loadings}
    pairs |= {name.value: rotate_loadings(factors.two_factor_loadings, name) for name in Rotation}
    yield ["item", "loading", *(f"{name}_{factor}" for name in pairs for factor in (1, 2))]
    for index, code in enumerate(codes):
        item_loadings = (loading for pair in pairs.values() for loading in pair[index].tolist())
        yield [code, float(factors.loadings[index]), *item_loadings]


def build_workbook(
    items: Sequence[ItemCalibration], factors: FactorAnalysis | None, messages: Sequence[str]
) -> bytes:
    sheets: dict[str, Rows] = {"Items": build_item_rows(items), "Scores": _build_score_rows(items)}
    if factors:
        codes = [item.code for item in items if item.thresholds]
        sheets["Loadings"] = build_loading_rows(codes, factors)
        eigenvalues = enumerate(factors.eigenvalues.tolist(), 1)
        sheets["Eigenvalues"] = [["factor", "eigenvalue"], *eigenvalues]
        rows = zip(codes, factors.correlations.tolist(), strict=True)
        sheets["Correlations"] = [["item", *codes], *([code, *row] for code, row in rows)]
    return encode_xlsx(sheets | {"Notes": [["note"], *([message] for message in messages)]})
