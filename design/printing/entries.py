"""A booklet's numbered and lettered items in their printed order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.printing.printable import PrintableBooklet
from itembank.records import CHOICE_LETTERS, ItemRecord


@dataclass(frozen=True)
class PrintEntry:
    label: str  # "12", or "A" for a trial item
    item: ItemRecord
    is_trial: bool = False

    @property
    def name(self) -> str:
        return _("Item {code} (question {label})").format(code=self.item.code, label=self.label)


def list_entries(printable: PrintableBooklet) -> list[PrintEntry]:
    entries = [PrintEntry(str(position), item) for position, item in enumerate(printable.items, 1)]
    trials = sorted(printable.trial_items, key=lambda trial: trial.follows)
    for index, trial in enumerate(trials):
        entry = PrintEntry(format_trial_label(index), trial.item, is_trial=True)
        entries.insert(trial.follows + index, entry)
    return entries


def format_trial_label(index: int) -> str:
    """Return A to Z for `index` 0 to 25, then AA, AB…"""
    quotient, remainder = divmod(index, len(CHOICE_LETTERS))
    return (format_trial_label(quotient - 1) if quotient else "") + CHOICE_LETTERS[remainder]


@contextmanager
def collect_errors(subject: str, errors: list[str]) -> Iterator[None]:
    """Suppress an InputError, and append its message to `errors` with `subject` as a prefix."""
    try:
        yield
    except InputError as error:
        errors.append(f"{subject}: {error}")
