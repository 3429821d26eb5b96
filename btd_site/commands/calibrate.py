"""btd calibrate: item difficulties from a file of responses."""

import argparse
from pathlib import Path

from btd_site.commands import console
from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from itembank.calibration.base import CalibrationOptions
from itembank.calibration.priors import PriorMode, build_item_priors
from itembank.calibration.registry import CALIBRATORS, build_calibrator
from itembank.formats.registry import read_bank
from itembank.formats.responses.blanks import BlankPolicy
from itembank.formats.responses.graded_scores import add_graded_score_codes
from itembank.formats.responses.preparation import PreparationOptions, prepare_responses
from itembank.formats.responses.reading import read_answers, read_key
from itembank.irt.base import NOT_TAKEN
from itembank.irt.graded.categories import MIN_CATEGORY_COUNT
from itembank.irt.responses import AdministrationDesign

FLAG_SCORES = {"missing": NOT_TAKEN, "wrong": 0, "right": 1}
MODEL_OPTIONS = ("anchors", "refine", "winsteps", "keep_miskeyed", "link", "method", "merge_thin")
HINTS_BY_FIELD = {
    "codes": "Use --missing CODE (not taken), --wrong CODE, --right CODE or --key KEY, or "
    "--group COLUMN for a column that is no item. Scores above 1 need --model graded.",
    "columns": "Use --group COLUMN for a group of pupils, or --item COLUMN for an item.",
    "design": "Use --design fixed, self-tailored or adaptive.",
    "data_file": "Use --data FILE.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("responses", metavar="RESPONSES", help="a table, wide or long, or a Winsteps control file")
    add("--data", metavar="FILE", help="the data file that goes with a Winsteps control file")
    add("--key", help="a table of item,key, when the responses are the pupils' own answers")
    add_bank = parser.add_mutually_exclusive_group().add_argument
    add_bank("--anchors", metavar="BANK", help="hold these items at their difficulties")
    add_bank("--refine", metavar="BANK", help="use these difficulties and errors as priors")
    designs = list(AdministrationDesign)
    add("--design", type=AdministrationDesign, choices=designs, help="how items were assigned")
    add("--blanks", type=BlankPolicy, choices=list(BlankPolicy), help="what every empty cell means")
    for option, meaning in (("missing", "not taken"), ("wrong", "wrong"), ("right", "right")):
        add(f"--{option}", metavar="CODE", action="append", default=[], help=f"means {meaning}")
    add("--group", metavar="COLUMN", action="append", default=[], help="compare its groups (DIF)")
    add("--item", metavar="COLUMN", action="append", default=[], help="is an item, not a group")
    add(
        "--keep-miskeyed",
        action="store_true",
        default=None,
        help="include items that seem miskeyed in the estimation, as other programs do",
    )
    add("--report", metavar="FILE.xlsx", help="also write the whole report")
    add("--winsteps", metavar="FILE", help="also write a Winsteps control and data file")
    console.add_unit_option(parser)
    add("--model", choices=list(CALIBRATORS), default="rasch", help="graded: scores of 0, 1, 2…")
    console.add_link_option(parser, "of the graded model (default: logistic)")
    add("--method", choices=["marginal", "factor"], help="graded: marginal ML or factoring")
    add(
        "--merge-thin",
        metavar="N",
        type=int,
        nargs="?",
        const=MIN_CATEGORY_COUNT,
        help=f"graded: merge scores that fewer than N persons got (default: {MIN_CATEGORY_COUNT})",
    )


def run_command(arguments: argparse.Namespace) -> None:
    try:
        _calibrate_file(arguments)
    except InputError as error:
        if hint := HINTS_BY_FIELD.get(error.field or ""):
            raise InputError(f"{error}\n{hint}", code=error.code) from None
        raise


def _calibrate_file(arguments: argparse.Namespace) -> None:
    calibrator = build_calibrator(arguments.model)
    for option in MODEL_OPTIONS:
        if vars(arguments)[option] is not None and option not in calibrator.option_names:
            models = [name for name in CALIBRATORS if option in build_calibrator(name).option_names]
            message = f"--{option.replace('_', '-')} requires --model {' or '.join(models)}."
            raise InputError(message, code="option_not_applicable")
    is_polytomous = calibrator.model_type.is_polytomous
    key = read_key(UserFile.from_path(arguments.key)) if arguments.key else {}
    bank_path = arguments.anchors or arguments.refine
    output_paths = {"xlsx": arguments.report, "winsteps": arguments.winsteps}
    input_paths = arguments.responses, arguments.data, arguments.key, bank_path
    for path in output_paths.values():
        console.validate_output_path(path, *input_paths)
    bank_items = read_bank(UserFile.from_path(bank_path), arguments.unit).items if bank_path else ()
    if not is_polytomous and any(item.thresholds for item in bank_items):
        message = f"{Path(bank_path).name} has graded items, which cannot anchor the Rasch model."
        raise InputError(message, code="model_mismatch")
    items = {*key, *arguments.item, *(item.code for item in bank_items)}
    answers = read_answers(
        UserFile.from_path(arguments.responses),
        items=items,
        groupings=arguments.group,
        data_file=UserFile.from_path(arguments.data) if arguments.data else None,
    )
    scores = {code: score for flag, score in FLAG_SCORES.items() for code in vars(arguments)[flag]}
    if is_polytomous:
        answers = add_graded_score_codes(answers, {})
    preparation = PreparationOptions(key, scores, arguments.blanks, arguments.design, items)
    responses = prepare_responses(answers, preparation)
    priors = build_item_priors(bank_items, responses.items, anchor=False)
    if bank_path and not priors.has_difficulty.any():
        raise InputError(
            f"No item of {answers.file_name} has a difficulty in {Path(bank_path).name}, so there "
            "is nothing to anchor to. The ids must be the same in both.",
            code="no_common_items",
        )
    options = CalibrationOptions(
        scale=console.get_scale(arguments),
        title=answers.file_name,
        prior_mode=PriorMode.ANCHOR if arguments.anchors else PriorMode.REFINE,
        verbose=True,
        keep_miskeyed=bool(arguments.keep_miskeyed),
        link=arguments.link,
        method=arguments.method,
        min_category_count=arguments.merge_thin or 1,
    )
    result = calibrator.calibrate_items(responses, bank_items, options)
    for role, output_path in output_paths.items():
        if output_path:
            Path(output_path).write_bytes(result.exporters[role]())
    console.print_messages([result.method, *result.messages])
    console.print_rows(result.build_item_rows())
