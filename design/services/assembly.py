"""From a bank and a `DesignSpecification` to issued booklets. Everything is in logits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import User
from btd_site.core.pdf.typefaces import describe_character, find_missing_characters
from design.assembly.single_form import Assembly
from design.assembly.specification import DesignSpecification, assemble_forms
from design.models import Booklet, Design
from design.models.booklets import MAX_TITLE_LENGTH
from design.planning.plans import Plan
from design.services.booklets import issue_booklet, load_booklet_records, load_booklet_trials
from design.services.candidates import get_bank_candidates
from design.services.documents import validate_printable
from itembank.models import Bank
from itembank.services.item_pool import get_pool


@dataclass(frozen=True)
class Proposal:
    """A test that is ready to issue."""

    name: str  # of its group or form; empty if it is the only one
    assembly: Assembly
    item_ids: list[int]  # in booklet order
    trials: list[tuple[int, int]]  # an item's id and the position that it follows, in that order

    @property
    def plan(self) -> Plan:
        """An optimal test may be shorter than its design."""
        return replace(self.assembly.plan, length=len(self.item_ids))


def build_proposals(bank: Bank, specification: DesignSpecification) -> list[Proposal]:
    if not bank.model_type.supports_uniform_design and not len(get_pool(bank)):
        raise InputError(_("No active item of this bank has parameters yet."), code="too_few_items")
    source, codes = get_bank_candidates(bank), [item.code for item in specification.trial_items]
    trial_ids = dict(bank.items.filter(code__in=codes).values_list("code", "pk"))
    return [
        Proposal(
            test.name,
            test.assembly,
            source.ids[test.assembly.printed_order].tolist(),
            [(trial_ids[item.code], follows) for item, follows in test.trials],
        )
        for test in assemble_forms(specification, source.candidates)
    ]


def issue_proposals(
    user: User, bank: Bank, title: str, proposals: Sequence[Proposal], design: Design | None = None
) -> list[Booklet]:
    """Issue all `proposals` atomically. Repeating it for an unchanged `design` adds nothing."""
    for proposal in proposals:
        _validate_title(_format_title(title, proposal))
        ids = [*proposal.item_ids, *(pk for pk, _follows in proposal.trials)]
        items = bank.items.select_related("parameters__calibration").in_bulk(ids)
        try:
            validate_printable(bank, [items[pk].to_record() for pk in ids])
        except InputError as error:  # a teacher cannot change the item
            advice = _("To go on without an item, exclude it from this test.")
            raise InputError(f"{error} {advice}", error.field, code=error.code) from None
    with transaction.atomic():
        if design:
            design.save(update_fields=["updated"])  # a row lock serialises concurrent requests
        return [_issue_if_new(user, bank, title, proposal, design) for proposal in proposals]


def _format_title(title: str, proposal: Proposal) -> str:
    suffix = f" ({proposal.name[:40]})" if proposal.name else ""
    return title[: MAX_TITLE_LENGTH - len(suffix)] + suffix


def _validate_title(title: str) -> None:
    if missing := find_missing_characters(title):
        message = _("The title “{title}” cannot be printed. Take out {characters}.")
        characters = format_truncated_list(map(describe_character, missing))
        message = message.format(title=title, characters=characters)
        raise InputError(message, "title", code="unprintable_character")


@transaction.atomic
def _issue_if_new(
    user: User, bank: Bank, title: str, test: Proposal, design: Design | None
) -> Booklet:
    title = _format_title(title, test)
    existing = design.booklets.filter(title=title).first() if design else None
    booklet = issue_booklet(bank, test.item_ids, test.plan, title, user, design, test.trials)
    if existing and _load_contents(existing) == _load_contents(booklet):
        transaction.set_rollback(True)
        return existing
    return booklet


def _load_contents(booklet: Booklet) -> object:
    return booklet.plan, load_booklet_records(booklet), load_booklet_trials(booklet)
