"""Initial items and their notation: H24 is graded, and H23:2 is dichotomized at threshold 2."""

import re
from collections.abc import Sequence

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from design.adaptive.selection import ALL_CATEGORIES, SelectionStep
from itembank.irt.graded.model import Graded


def parse_step(name: str, codes: Sequence[str], model: Graded) -> SelectionStep:
    name = name.strip()
    match = None if name in codes else re.fullmatch(r"(.*?)\s*:\s*([0-9]{1,6})", name)
    code, threshold = (match[1], int(match[2])) if match else (name, ALL_CATEGORIES)
    if code not in codes:
        message = _("There is no item “{code}” with parameters. The items are {codes}.")
        message = message.format(code=code[:100], codes=format_truncated_list(codes))
        raise InputError(message, "first", code="unknown_item")
    maximum = model.max_scores[codes.index(code)]
    if match and not 1 <= threshold <= maximum:
        message = _("The border of {code} must be from 1 to {maximum}; got {threshold}.")
        message = message.format(code=code, maximum=maximum, threshold=threshold)
        raise InputError(message, "first", code="unknown_threshold")
    return SelectionStep(codes.index(code), threshold)


def format_step(step: SelectionStep, codes: Sequence[str]) -> str:
    return codes[step.item] + ("" if step.threshold == ALL_CATEGORIES else f":{step.threshold}")


def compute_step_information(step: SelectionStep, model: Graded, ability: float) -> float:
    item = model.select_items([step.item])
    if step.threshold != ALL_CATEGORIES:
        item = item.dichotomize_items(np.array([step.threshold]))
    return float(item.compute_information(ability)[0])


def select_default_initial_items(model: Graded, ability: float) -> list[SelectionStep]:
    """Return the most informative graded item, and the most and least informative thresholds."""
    log_information = model.compute_log_threshold_information(ability)
    width = log_information.shape[1]
    worst = int(np.where(np.isfinite(log_information), log_information, np.inf).argmin())
    cells = dict.fromkeys([int(log_information.argmax()), worst])
    steps = [SelectionStep(cell // width, cell % width + 1) for cell in cells]
    graded_step = SelectionStep(int(model.compute_information(ability).argmax()))
    return [graded_step, *steps] if width > 1 else steps
