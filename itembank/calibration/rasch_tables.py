"""A calibration's report as tables."""

from collections.abc import Callable, Iterator

from btd_site.core.i18n import gettext as _
from btd_site.core.tables.writing import Cell, Rows, encode_xlsx
from itembank.irt.rasch.flags import describe_method
from itembank.irt.rasch.report import ItemReport, RaschReport
from itembank.irt.responses import Responses
from itembank.irt.scale import Scale
from itembank.irt.summary import summarize_measures


def build_item_rows(report: RaschReport, scale: Scale) -> Iterator[list[Cell]]:
    unit = scale.unit.plural
    yield ["item", f"difficulty_{unit}", f"se_{unit}", "infit", "outfit", "note"]
    for item in report.items:
        fits = [fit.value if fit else None for fit in (item.infit, item.outfit)]
        yield [*_build_estimate_cells(item, scale), *fits, item.flag_text]


def build_workbook(report: RaschReport, responses: Responses, scale: Scale) -> bytes:
    sheets: dict[str, Rows] = {
        "Items": _build_items_sheet(report, scale),
        "Summary": _build_summary_sheet(report, scale),
        "Persons": _build_persons_sheet(report, responses, scale),
    }
    if any(item.choices for item in report.items):
        sheets["Choices"] = _build_choices_sheet(report, scale)
    if report.dependent_pairs:
        sheets["Dependent pairs"] = _build_pairs_sheet(report)
    if report.dif:
        sheets["DIF"] = _build_dif_sheet(report)
    return encode_xlsx(sheets)


def _convert_logits(convert: Callable[[float], float], logits: float | None) -> float | None:
    return None if logits is None else convert(logits)


def _build_estimate_cells(item: ItemReport, scale: Scale) -> list[Cell]:
    error = _convert_logits(scale.to_distance, item.standard_error)
    return [item.code, _convert_logits(scale.to_position, item.difficulty), error]


def _build_items_sheet(report: RaschReport, scale: Scale) -> Iterator[list[Cell]]:
    unit = scale.unit.plural
    yield [
        *("item", f"difficulty_{unit}", f"se_{unit}", "taken", "right", "infit", "infit_z"),
        *("outfit", "outfit_z", "point_measure", f"before_{unit}", "note"),
    ]
    for item in report.items:
        row = [*_build_estimate_cells(item, scale), item.respondent_count, item.correct_count]
        for fit in (item.infit, item.outfit):
            row += (fit.value, fit.z) if fit else (None, None)
        prior_difficulty = _convert_logits(scale.to_position, item.prior_difficulty)
        yield [*row, item.point_measure, prior_difficulty, item.flag_text]


def _build_summary_sheet(report: RaschReport, scale: Scale) -> Iterator[list[Cell]]:
    yield [_("Method"), describe_method(report.design)]
    for separation, reliability, ratio in (
        (report.person_separation, _("Person reliability"), _("Person separation")),
        (report.item_separation, _("Item reliability"), _("Item separation")),
    ):
        if separation:
            yield [reliability, separation.reliability]
            yield [ratio, separation.ratio]
    summary, unit = summarize_measures(report.persons.get_measures()), scale.unit.plural
    yield [_("Person mean ({unit})").format(unit=unit), scale.to_position(summary.mean)]
    yield [_("Person SD without error ({unit})").format(unit=unit), scale.to_distance(summary.sd)]
    for message in report.messages:
        yield [_("Note"), message]


def _build_persons_sheet(
    report: RaschReport, responses: Responses, scale: Scale
) -> Iterator[list[Cell]]:
    unit, persons = scale.unit.plural, report.persons
    yield ["person", "taken", "right", f"measure_{unit}", f"sem_{unit}", "note"]
    bound_note = _("All or none right: the measure is a bound.")
    rows_by_case: list[list[Cell]] = [
        [length, score, ability, error, "" if 0 < score < length else bound_note] if length else [0]
        for length, score, ability, error in zip(
            persons.cases.lengths.tolist(),
            persons.cases.scores.tolist(),
            scale.to_position(persons.abilities).tolist(),
            scale.to_distance(persons.standard_errors).tolist(),
            strict=True,
        )
    ]
    for person, case in zip(responses.persons, persons.cases.case_indexes, strict=True):
        yield [person, *rows_by_case[case]]


def _build_choices_sheet(report: RaschReport, scale: Scale) -> Iterator[list[Cell]]:
    yield ["item", "answer", "score", "persons", "share", f"mean_measure_{scale.unit.plural}"]
    for item in report.items:
        for choice in item.choices:
            ability = scale.to_position(choice.mean_ability)
            counts = (choice.person_count, choice.proportion)
            yield [item.code, choice.answer, int(choice.is_correct), *counts, ability]


def _build_pairs_sheet(report: RaschReport) -> Iterator[list[Cell]]:
    yield ["first", "second", "q3", "persons"]
    for pair in report.dependent_pairs:
        codes = (report.items[pair.first].code, report.items[pair.second].code)
        yield [*codes, pair.correlation, pair.person_count]


def _build_dif_sheet(report: RaschReport) -> Iterator[list[Cell]]:
    yield [
        *("grouping", "item", "reference", "focal", "odds_ratio", "ets_delta", "chi_square"),
        *("p_value", "ets_class"),
    ]
    for name, results in report.dif.items():
        for dif in results:
            labels = (name, report.items[dif.item].code, dif.reference, dif.focal)
            yield [*labels, dif.odds_ratio, dif.delta, dif.chi_square, dif.p_value, dif.ets_class]
