"""Track the responses that a bank's parameters hold, so that refining counts each one once."""

from dataclasses import replace

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from itembank.calibration.overlap import find_shared_responses, remove_responses
from itembank.formats.responses.serialization import pack_responses, unpack_responses
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import Responses
from itembank.models import Bank, CalibrationRun, CountedSource
from itembank.models.runs import SCORES


def build_scores_file(responses: Responses) -> UserFile:
    """Pack only what `find_shared_responses` compares."""
    scores = Responses(
        [], responses.items, responses.item_scores, person_hashes=responses.person_hashes
    )
    return UserFile(SCORES, pack_responses(scores))


def record_counted_responses(run: CalibrationRun) -> None:
    """Record an adopted run's sources and scores. `run.counted` holds the new rows."""
    rows = [CountedSource(bank=run.bank, run=run, name=name) for name in run.sources]
    if scores := run.get_file(SCORES):
        rows.append(CountedSource(bank=run.bank, run=run, name=SCORES, data=scores.data))
    CountedSource.objects.bulk_create(rows)


def exclude_counted_responses(bank: Bank, responses: Responses) -> tuple[Responses, str]:
    """Return the responses that `bank` does not hold yet, and a message if any were excluded."""
    is_counted = np.zeros(responses.item_scores.shape, dtype=bool)
    for source in bank.counted_sources.filter(name=SCORES).iterator(chunk_size=1):
        is_counted |= find_shared_responses(responses, unpack_responses(bytes(source.data)))
    if not (person_count := int(is_counted.any(axis=1).sum())):
        return responses, ""
    if np.array_equal(is_counted, responses.item_scores != NOT_TAKEN):
        raise build_counted_error()
    message = ngettext(
        "The bank already holds responses of {count} pupil here, so those were not counted again.",
        "The bank already holds responses of {count} pupils here, so those were not counted again.",
        person_count,
    ).format(count=person_count)
    message += " " + _("To calibrate them all together, undo the earlier calibration first.")
    remaining = remove_responses(responses, is_counted)
    return replace(remaining, messages=[message, *responses.messages]), message


def build_counted_error() -> InputError:
    message = _(
        "The bank's difficulties hold these responses already, and counting them twice would "
        "understate the errors. Undo the earlier calibration first, or start afresh."
    )
    return InputError(message, field="stance", code="already_counted")
