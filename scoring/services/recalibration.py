"""Send a booklet's item-by-item returns to calibration.

One booklet at a time: calibration treats pupils who began at the same item as alike, which holds
within a booklet and not across booklets aimed at different classes. Each run refines the last.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import User
from design.models import Booklet, BookletItem, TrialEntry
from itembank.formats.responses.answers import encode_cells, merge_case_variants
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from itembank.models import CalibrationRun
from itembank.models.runs import SIMULATED
from itembank.services.calibration_runs import start_calibration
from scoring.analysis.mark_scheme import CANNOT_DO
from scoring.models import Return, Sitting

BookletEntry = BookletItem | TrialEntry
_KEY_FIELDS = ("answers", "tolerance")


def format_source_name(sitting: Sitting, booklet: Booklet) -> str:
    return f"sitting:{sitting.pk}" + ":adaptive" * booklet.is_pool


def get_usable_returns(booklet: Booklet) -> QuerySet[Return]:
    """Return those with item scores, no pending recheck and, if self-tailored, a start."""
    returns = Return.objects.filter(edition__booklet=booklet, item_scores__isnull=False, recheck=[])
    return returns.filter(start__isnull=False) if booklet.rule else returns


def start_recalibration(
    user: User, booklet: Booklet, sittings: Collection[Sitting]
) -> CalibrationRun:
    returns = list(get_usable_returns(booklet).filter(sitting__in=sittings).order_by("pk"))
    if not returns:
        message = _("Choose a sitting that has item-by-item returns.")
        raise InputError(message, "sittings", code="no_usable_returns")
    sitting_ids = {row.sitting_id for row in returns}
    sittings = [row for row in sittings if row.pk in sitting_ids]
    # Every designer sees the run's title beside its mean, so the title names no class.
    dates = format_truncated_list(map(date_format, sorted({row.date for row in sittings})), 3)
    is_simulated = any(row.simulated for row in sittings)
    return start_calibration(
        user,
        booklet.bank,
        build_responses(booklet, returns),
        f"{booklet.title}: {dates}",
        sources=[format_source_name(row, booklet) for row in sittings] + [SIMULATED] * is_simulated,
    )


def build_responses(booklet: Booklet, returns: Sequence[Return]) -> Responses:
    """Columns are in printed order, trial items among them. Rows are numbered, never named."""
    numbered = list(booklet.entries.select_related("version__item"))
    trials = list(booklet.trial_entries.select_related("version__item"))
    sort_keys = [(entry.position, "") for entry in numbered]
    sort_keys += [(trial.follows, trial.letter) for trial in trials]
    columns_by_key = {sort_key: column for column, sort_key in enumerate(sorted(sort_keys))}
    columns = np.array([columns_by_key[sort_key] for sort_key in sort_keys])
    lettered = {trial.letter: columns_by_key[trial.follows, trial.letter] for trial in trials}

    scores = np.full((len(returns), len(sort_keys)), NOT_TAKEN, dtype=np.int8)
    answers = np.full(scores.shape, None, dtype=object)
    for row, saved in enumerate(returns):
        segment = columns[saved.observation.item_indices]
        scores[row, segment], answers[row, segment] = np.array(saved.item_scores), saved.answers
        for letter, score in saved.trial_scores.items():
            scores[row, lettered[letter]] = score
            answers[row, lettered[letter]] = saved.trial_answers.get(letter)

    entries: list[BookletEntry] = [*numbered, *trials]
    keys = booklet.edition.keys + [{} for _trial in trials]
    codes, edited = [""] * len(entries), []
    raw_answers: dict[str, CategoricalColumn] = {}
    for entry, key, column in zip(entries, keys, columns.tolist(), strict=True):
        item = entry.version.item
        codes[column] = item.code
        if _is_edited_since_issue(entry, key):
            scores[:, column] = NOT_TAKEN
            edited.append(item.code)
        elif None not in answers[scores[:, column] != NOT_TAKEN, column].tolist():
            no_answer = CANNOT_DO - {answer.casefold() for answer in item.answers}
            texts = [answer or "" for answer in answers[:, column].tolist()]
            texts = ["" if text.casefold() in no_answer else text for text in texts]
            raw_answers[item.code] = merge_case_variants(encode_cells(texts))

    design = AdministrationDesign.SELF_TAILORED if booklet.rule else AdministrationDesign.FIXED
    if booklet.is_pool:  # most of a pool is given to nobody
        design, is_administered = AdministrationDesign.ADAPTIVE, (scores != NOT_TAKEN).any(axis=0)
        scores, codes = scores[:, is_administered], list(compress(codes, is_administered))
        raw_answers = {code: raw_answers[code] for code in codes if code in raw_answers}

    message = _("Left out, because their wording or key has changed since the booklet: {items}.")
    return Responses(
        persons=[str(row + 1) for row in range(len(returns))],
        items=codes,
        item_scores=scores,
        design=design,
        starts=columns[[(saved.start or 1) - 1 for saved in returns]] + 1 if booklet.rule else None,
        raw_answers=raw_answers,
        messages=[message.format(items=format_truncated_list(edited))] if edited else [],
    )


def _is_edited_since_issue(entry: BookletEntry, key: Mapping[str, Any]) -> bool:
    """A new key does not count as an edit if the returns have been marked by it."""
    current, issued = entry.version.item.get_content(), entry.version.get_content()
    key_fields = {name: key[name] for name in _KEY_FIELDS if name in key}
    key_fields["answers"] = tuple(key_fields.get("answers", issued["answers"]))
    return current not in (issued, issued | key_fields)
