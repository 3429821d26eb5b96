"""Read and validate the scores of graded items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.formats.responses.answers import RawResponses
from itembank.formats.responses.marks import normalize_code
from itembank.formats.responses.preparation import PreparationOptions, prepare_responses
from itembank.formats.responses.reading import read_answers
from itembank.irt.base import NOT_TAKEN, Integers
from itembank.irt.responses import AdministrationDesign, Responses
from itembank.records import MAX_ITEM_SCORE, ItemRecord


def get_known_max_scores(items: Sequence[ItemRecord]) -> dict[str, int]:
    return {
        item.code: item.max_score for item in items if item.thresholds or item.content_max_score
    }


def add_graded_score_codes(answers: RawResponses, max_scores: Mapping[str, int]) -> RawResponses:
    """Define the codes 2, 3… as scores, up to the first gap: 9 among 0 to 3 remains undefined."""
    cells = {normalize_code(cell) for column in answers.columns.values() for cell in column.labels}
    scores = [score for score in range(MAX_ITEM_SCORE + 1) if score < 2 or str(score) in cells]
    gaps = (low for low, high in pairwise(scores) if high - low > (1 if high == 9 else 2))
    max_score = max(
        [next(gaps, scores[-1]), *(max_scores.get(code, 1) for code in answers.columns)]
    )
    code_scores = {str(score): score for score in range(2, max_score + 1)}
    return replace(answers, code_scores=code_scores | dict(answers.code_scores))


def normalize_graded_scores(responses: Responses, max_scores: Mapping[str, int]) -> Responses:
    """Reject scores above `max_scores`. Return `responses` with ratings 1…5 shifted to 0…4."""
    scores = responses.item_scores
    maxima = [max_scores.get(code, MAX_ITEM_SCORE) for code in responses.items]
    message = _("Pupil {person} has {score} for {item}, which is scored from 0 to {maximum}.")
    persons, items = responses.persons, responses.items
    errors = [
        message.format(person=persons[row], score=scores[row, i], item=items[i], maximum=maxima[i])
        for row, i in np.argwhere((scores > maxima) | (scores < NOT_TAKEN))[:1000].tolist()
    ]
    raise_if_errors(errors, code="score_out_of_range")
    if (scores == 0).any() or not max_scores.keys().isdisjoint(responses.items):
        return responses
    messages = [*responses.messages, _("No score is 0, so the scores are read as counting from 1.")]
    return replace(responses, item_scores=np.maximum(scores - 1, NOT_TAKEN), messages=messages)


def read_complete_scores(
    file: UserFile, max_scores: Mapping[str, int]
) -> tuple[Integers, list[str]]:
    """Return (scores, messages) for the persons with a score on every item of `max_scores`.

    The scores have shape (persons, items).
    """
    answers = read_answers(file, items=max_scores)
    if missing := [code for code in max_scores if code not in answers.columns]:
        message = _("{file} needs a column for every item. It has none for {codes}.").format(
            file=file.name, codes=format_truncated_list(missing)
        )
        raise InputError(message, code="missing_column")
    selected = replace(answers, columns={code: answers.columns[code] for code in max_scores})
    options = PreparationOptions(design=AdministrationDesign.FIXED, items=max_scores)
    responses = prepare_responses(add_graded_score_codes(selected, max_scores), options)
    responses = normalize_graded_scores(responses, max_scores)
    is_complete = (responses.item_scores != NOT_TAKEN).all(axis=1)
    if len(responses.items) < len(max_scores) or not is_complete.any():
        message = _("Nobody in {file} has a score on every item.")
        raise InputError(message.format(file=file.name), code="no_complete_responses")
    messages = list(responses.messages)
    if excluded := [responses.persons[person] for person in np.flatnonzero(~is_complete).tolist()]:
        message = _("Left out, because an item score is missing: {}.")
        messages.append(message.format(format_truncated_list(excluded)))
    return responses.item_scores[is_complete], messages
