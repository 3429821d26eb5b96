"""Parse and format a row of the entry grid, in each entry mode."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import parse_integer
from itembank.formats.responses.blanks import BLANK
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind
from scoring.analysis import observations
from scoring.analysis.mark_scheme import MarkScheme, read_answer, read_mark
from scoring.analysis.observations import TOTAL_FIELDS, Observation

MAX_CELL_LENGTH = 20_000
# The text of one grid cell, or for each item an answer, a score, or None if it was not tried.
Cells = str | Sequence[str | int | None]
MarkedCells = list[tuple[int, str | None]]  # for each item, its mark and the answer to store


class EntryMode(StrEnum):
    TOTALS = "totals"
    MARKS = "marks"
    ANSWERS = "answers"


@dataclass(frozen=True)
class ReturnInput:
    """One pupil's return from the grid or the API, not yet validated. None is an omitted field."""

    mode: EntryMode
    easiest: int | None = None
    hardest: int | None = None
    score: int | None = None
    start: int | None = None
    items: Cells | None = None
    trials: Cells | None = None
    items_field: str = "items"  # the field that an error in `items` is reported under


def resolve_mode(scheme: MarkScheme, requested: EntryMode) -> EntryMode:
    """Return `requested` if the booklet's model supports it, or else MARKS."""
    model = scheme.model
    if not model.has_sufficient_total or (requested is EntryMode.ANSWERS and model.is_polytomous):
        return EntryMode.MARKS
    return requested


def get_required_fields(scheme: MarkScheme, mode: EntryMode) -> list[str]:
    if mode is EntryMode.TOTALS:
        return ["score"] if scheme.fixed else ["easiest", "hardest", "score"]
    return ["items"] if scheme.fixed else ["easiest", "items"]


def get_optional_fields(scheme: MarkScheme) -> list[str]:
    return ["start"] * (not scheme.fixed) + ["trials"] * bool(scheme.trials)


def get_field_labels(mode: EntryMode) -> dict[str, str]:
    return {
        "easiest": _("Easiest"),
        "hardest": _("Hardest"),
        "score": _("Number right"),
        "items": _("Answers") if mode is EntryMode.ANSWERS else _("Marks"),
        "start": _("Start"),
        "trials": _("Lettered items"),
    }


def parse_row(
    scheme: MarkScheme, mode: EntryMode, cells: Mapping[str, str], saved: Observation | None = None
) -> Observation:
    """Return the observation in `cells`, keeping details of `saved` that the cells agree with."""
    saved = None if saved and saved.positions else saved  # an adaptive return has no cells
    saved_cells = format_row(scheme, mode, saved)
    texts = {name: cells.get(name, "").strip() for name in saved_cells}
    required = get_required_fields(scheme, mode)
    for name, text in texts.items():
        if len(text) > MAX_CELL_LENGTH:
            message = _("This may have up to {:,} characters.").format(MAX_CELL_LENGTH)
            raise InputError(message, name, code="too_long")
        if "\0" in text:
            message = _("That has a character which cannot be stored. Type it again.")
            raise InputError(message, name, code="null_character")
    if saved and all(texts[name] == saved_cells[name] for name in required):
        entry = ReturnInput(mode, start=saved.start)
    else:
        for name in required:
            _require_value(texts[name] or None, mode, name)
        if scheme.fixed and "score" in texts:
            texts["score"] = strip_denominator(texts["score"], len(scheme))
        easiest, hardest, score = (_parse_integer(texts, name) for name in TOTAL_FIELDS)
        entry = ReturnInput(mode, easiest, hardest, score, items=texts.get("items"))
    if not scheme.fixed:
        entry = replace(entry, start=_parse_integer(texts, "start"))
    if not saved or texts.get("trials") != saved_cells.get("trials"):
        entry = replace(entry, trials=texts.get("trials"))
    return build_observation(scheme, entry, saved)


def build_observation(
    scheme: MarkScheme, entry: ReturnInput, saved: Observation | None = None
) -> Observation:
    """Return `entry` marked and validated. Results and trial items that it omits are `saved`'s."""
    if entry.items is not None:
        observation = _build_from_items(scheme, entry, entry.items, saved)
    elif saved and entry.score is None:
        observation = saved
    else:
        observation = _build_from_totals(scheme, entry, saved)
    for name in TOTAL_FIELDS:
        stated, actual = getattr(entry, name), getattr(observation, name)
        if stated not in (None, actual):
            message = _("This is {stated}, but the booklet and the other fields give {actual}.")
            raise InputError(
                message.format(stated=stated, actual=actual), name, code="inconsistent_totals"
            )
    marks, answers = _read_trials(scheme, entry, saved)
    observation = replace(observation, start=entry.start, trial_scores=marks, trial_answers=answers)
    observations.validate_observation(observation, scheme.model)
    return observation


def format_row(
    scheme: MarkScheme, mode: EntryMode, observation: Observation | None
) -> dict[str, str]:
    names = get_required_fields(scheme, mode) + get_optional_fields(scheme)
    if observation is None or observation.positions:
        return dict.fromkeys(names, "")
    marks = _get_marks_by_label(observation)
    numbered = [pair for label, pair in marks.items() if label.isdigit()]
    trials = [marks.get(trial.letter, (BLANK, None)) for trial in scheme.trials]
    texts = {
        "easiest": str(observation.easiest),
        "hardest": str(observation.hardest),
        "score": str(observation.score),
        "start": str(observation.start or ""),
        "items": _format_marks(scheme, mode, numbered) if "items" in names else "",
        "trials": _format_marks(scheme, mode, trials) if observation.trial_scores else "",
    }
    return {name: texts[name] for name in names}


def get_mark_pattern(scheme: MarkScheme) -> str:
    """Return the regular expression for one typed mark. It must be valid in JavaScript too."""
    return r"[^\s,;]+" if scheme.has_multidigit_scores else r"[^\s,;]"


def _get_marks_by_label(observation: Observation) -> dict[str, tuple[int, str | None]]:
    """Return (mark, answer) by printed label: the numbered items in order, then trial items."""
    scores = observation.item_scores or []
    pairs = zip(scores, observation.answers or [None] * len(scores), strict=True)
    return dict(zip(map(str, observation.attempted_positions), pairs, strict=False)) | {
        letter: (mark, observation.trial_answers.get(letter))
        for letter, mark in observation.trial_scores.items()
    }


def _preserve_unedited(
    scheme: MarkScheme,
    mode: EntryMode,
    labels: Iterable[str],
    marked: MarkedCells,
    saved: Observation | None,
) -> MarkedCells:
    """Return `marked` with the (mark, answer) of `saved` for each item whose text is unchanged.

    The text is lossy: it omits answers in MARKS mode, and their semicolons in ANSWERS mode.
    """
    stored = _get_marks_by_label(saved) if saved else {}
    format_marks = partial(_format_marks, scheme, mode)
    return [
        old if (old := stored.get(label)) and format_marks([old]) == format_marks([pair]) else pair
        for label, pair in zip(labels, marked, strict=False)
    ]


def _format_marks(scheme: MarkScheme, mode: EntryMode, marked: MarkedCells) -> str:
    if mode is EntryMode.ANSWERS:
        return "; ".join(
            "-" if mark == BLANK or answer == "" else (answer or "✗✓"[mark]).replace(";", ",")
            for mark, answer in marked
        )
    marks = ["-" if mark == BLANK else str(mark) for mark, _answer in marked]
    if scheme.has_multidigit_scores:
        return " ".join(marks)
    return " ".join("".join(marks[start : start + 5]) for start in range(0, len(marks), 5))


def strip_denominator(text: str, item_count: int) -> str:
    """Return "8" for "8 / 10", where 10 is `item_count`."""
    return re.sub(rf" ?/ ?{item_count}$", "", text)


def _require_value[T](value: T | None, mode: EntryMode, name: str, field: str = "") -> T:
    if value is None:
        message = _("“{}” is still empty.").format(get_field_labels(mode)[name])
        raise InputError(message, field or name, code="required")
    return value


def _parse_integer(texts: Mapping[str, str], name: str) -> int | None:
    try:
        return parse_integer(texts[name]) if texts.get(name) else None
    except ValueError:
        label, text = get_field_labels(EntryMode.TOTALS)[name], texts[name][:20]
        message = _("“{field}” must be a whole number, not “{text}”.")
        raise InputError(message.format(field=label, text=text), name, code="not_integer") from None


def _build_from_totals(
    scheme: MarkScheme, entry: ReturnInput, saved: Observation | None
) -> Observation:
    if scheme.fixed:
        easiest, hardest = (saved.easiest, saved.hardest) if saved else (1, len(scheme))
    else:
        easiest = _require_value(entry.easiest, entry.mode, "easiest")
        hardest = _require_value(entry.hardest, entry.mode, "hardest")
    return Observation(easiest, hardest, _require_value(entry.score, entry.mode, "score"))


def _build_from_items(
    scheme: MarkScheme, entry: ReturnInput, cells: Cells, saved: Observation | None
) -> Observation:
    mode, field = entry.mode, entry.items_field
    easiest = 1 if scheme.fixed else _require_value(entry.easiest, mode, "easiest")
    observations.validate_segment(easiest, easiest, len(scheme))
    items = {str(number): item for number, item in enumerate(scheme.items[easiest - 1 :], easiest)}
    marked = _mark_cells(scheme, items, mode, cells, field)
    if mode is EntryMode.MARKS:  # a skipped numbered item is stored, and displayed, as 0
        marked = [(max(mark, 0), answer) for mark, answer in marked]
    marked = _preserve_unedited(scheme, mode, items, marked, saved)
    if scheme.fixed and len(marked) < len(scheme):
        message = _("You typed {count} of the {length} items. Type “-” for one that was skipped.")
        raise InputError(
            message.format(count=len(marked), length=len(scheme)), field, code="too_few_marks"
        )
    _require_value(marked or None, mode, "items", field)
    answers = [answer for _mark, answer in marked]
    stored = answers if any(answer is not None for answer in answers) else None
    scores = [max(mark, 0) for mark, _answer in marked]
    return Observation.from_item_scores(easiest, scores, answers=stored)


def _read_trials(
    scheme: MarkScheme, entry: ReturnInput, saved: Observation | None
) -> tuple[Mapping[str, int], Mapping[str, str]]:
    """Return the trial items' scores and answers by letter: `entry`'s, or else `saved`'s."""
    if entry.trials is None:
        return (saved.trial_scores, saved.trial_answers) if saved else ({}, {})
    items = {trial.letter: trial.item for trial in scheme.trials}
    marked = _mark_cells(scheme, items, entry.mode, entry.trials, "trials")
    pairs = zip(items, _preserve_unedited(scheme, entry.mode, items, marked, saved), strict=False)
    tried = [(letter, mark, answer) for letter, (mark, answer) in pairs if mark != BLANK]
    scores = {letter: mark for letter, mark, _answer in tried}
    return scores, {letter: answer for letter, _mark, answer in tried if answer}


def _mark_cells(
    scheme: MarkScheme, items: Mapping[str, ItemRecord], mode: EntryMode, text: Cells, field: str
) -> MarkedCells:
    """Return (mark, answer) per cell. `items` run from the first cell's to the booklet's last."""
    cells: Sequence[str | int | None]
    if not isinstance(text, str):
        cells = text
    elif mode is EntryMode.ANSWERS:
        cells = _split_answers(list(items.values()), text, field)
    else:
        filled = text.replace("\t\t", "\t-\t").replace("\t\t", "\t-\t")
        cells = re.findall(get_mark_pattern(scheme), filled)
    if len(cells) > len(items):
        message = _("You typed {count} entries, but items {first} to {last} are only {maximum}.")
        first, last = next(iter(items)), list(items)[-1]
        message = message.format(count=len(cells), first=first, last=last, maximum=len(items))
        raise InputError(message, field, code="too_many_marks")
    marked = []
    for (label, item), cell in zip(items.items(), cells, strict=False):
        mark: int | None
        if not isinstance(cell, str):
            mark, answer = BLANK if cell is None else cell, None
        elif mode is EntryMode.ANSWERS:
            mark, answer = read_answer(item, cell)
        else:
            mark, answer = read_mark(cell, item.max_score), None
        if mark is None or mark > item.max_score:
            if item.max_score > 1:
                message = _("Item {label} needs a score from 0 to {maximum}, not “{cell}”.")
            else:
                message = _(
                    "Item {label} needs a mark, not “{cell}”: 1 for right, 0 for wrong, x for "
                    "“can't do” or - for skipped."
                )
            message = message.format(label=label, maximum=item.max_score, cell=str(cell)[:20])
            raise InputError(message, field, code="invalid_mark")
        marked.append((mark, answer))
    return marked


def _split_answers(items: Sequence[ItemRecord], text: str, field: str) -> list[str]:
    """Split `text` at semicolons if it has any, and otherwise at spaces (after optional commas).

    Choice letters need no separator.
    """
    if re.search("[;\t]", text):
        return [cell.strip() for cell in re.split("[;\t]", text.removesuffix(";"))]
    cells: list[str] = []
    for word in re.sub(r",(?=\s|$)", "", text).split():
        next_items = items[len(cells) : len(cells) + len(word)]
        is_letters = next_items and all(map(_is_choice_letter, next_items, word, strict=False))
        cells += list(word) if is_letters else [word]
    if len(cells) > 1 and any(
        item.answers and " " in item.answers[0] and item.kind is not Kind.MARKED
        for item in items[: len(cells)]
    ):
        message = _("Some of these answers have spaces in them, so put a semicolon after each.")
        raise InputError(message, field, code="ambiguous_separator")
    return cells


def _is_choice_letter(item: ItemRecord, letter: str) -> bool:
    valid_letters = {Kind.SINGLE: CHOICE_LETTERS[: len(item.choices)], Kind.TRUE_FALSE: "TF"}
    return item.kind in valid_letters and letter.upper() in valid_letters[item.kind] + "X-."
