"""Create, read and delete issued booklets."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from django.db import transaction
from django.db.models import F, ProtectedError
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from design.models import Booklet, BookletItem, Design, Edition
from design.planning.plans import Plan
from design.printing.printable import TrialItem
from itembank.irt.graded.links import LinkFunction
from itembank.models import Bank, ItemVersion
from itembank.records import ItemRecord, Provenance

CODE_LETTERS = "ACDEFHJKMNPRTUVWXY34679"  # unambiguous when photocopied


@transaction.atomic
def issue_booklet(
    bank: Bank,
    item_ids: Sequence[int],
    plan: Plan,
    title: str,
    author: User,
    design: Design | None = None,
    trials: Sequence[tuple[int, int]] = (),
) -> Booklet:
    """`item_ids` are in booklet order, and each item has a difficulty.

    `trials` are in booklet order too: an item's id, and the position that it follows.
    """
    all_ids = [*item_ids, *(item_id for item_id, _follows in trials)]
    current_versions = ItemVersion.objects.filter(
        item__bank=bank, item__in=all_ids, number=F("item__version")
    ).select_related("item__parameters__calibration")
    by_item = {version.item_id: version for version in current_versions}
    if by_item.keys() != set(all_ids) or not all(by_item[pk].item.parameters for pk in item_ids):
        message = _("The bank has just changed. Check the items, then issue.")
        raise InputError(message, code="bank_changed")
    versions = [by_item[item_id] for item_id in item_ids]
    records = [version.item.to_record() for version in versions]
    booklet = bank.booklets.create(
        design=design,
        title=title,
        code=_generate_code(),
        length=len(versions),
        segment=plan.rule.item_count if plan.rule else None,
        crosses=plan.rule.cross_count if plan.rule else None,
        target_mean=plan.target.mean,
        target_sd=plan.target.sd,
        target_shape=plan.target.shape,
        width=plan.width,
        sem=plan.sem,
        pass_mark=plan.pass_mark,
        author=author,
    )
    BookletItem.objects.bulk_create(
        BookletItem(booklet=booklet, position=position, code=version.item.code, version=version)
        for position, version in enumerate(versions, start=1)
    )
    for letter, (item_id, follows) in zip(ascii_uppercase, trials, strict=False):
        version = by_item[item_id]
        booklet.trial_entries.create(
            letter=letter, follows=follows, code=version.item.code, version=version
        )
    keys = [{"answers": record.answers, "tolerance": record.tolerance} for record in records]
    edition = Edition(
        booklet=booklet, number=1, model_name=bank.model, link=bank.link, keys=keys, author=author
    )
    edition.set_parameters(records)
    edition.save()
    return booklet


def delete_booklet(booklet: Booklet) -> None:
    try:
        booklet.delete()
    except ProtectedError:
        message = _("It has sittings, whose results depend on it. Delete those first.")
        raise InputError(message, code="booklet_in_use") from None


def load_booklet_records(
    booklet: Booklet, edition: Edition | None = None
) -> tuple[ItemRecord, ...]:
    """Return the content as issued, the keys and parameters of `edition`, and current topics."""
    edition = edition or booklet.edition
    entries = booklet.entries.select_related("version__item")
    link = LinkFunction(edition.link) if edition.link else None
    return tuple(
        replace(
            ItemRecord(entry.code, **entry.version.get_content()),
            topic=entry.version.item.topic,
            difficulty=item.location,
            thresholds=tuple(item.thresholds),
            discrimination=item.discrimination,
            link=link,
            provenance=Provenance.GUESSED if edition.provisional else Provenance.IMPORTED,
            answers=tuple(key["answers"]),
            tolerance=key["tolerance"],
        )
        for entry, item, key in zip(entries, edition.item_parameters, edition.keys, strict=True)
    )


def load_booklet_trials(booklet: Booklet) -> tuple[TrialItem, ...]:
    return tuple(
        TrialItem(ItemRecord(entry.code, **entry.version.get_content()), entry.follows)
        for entry in booklet.trial_entries.select_related("version")
    )


def _generate_code() -> str:
    while True:
        code = "-".join("".join(secrets.choice(CODE_LETTERS) for _ in range(3)) for _ in range(2))
        if not Booklet.objects.filter(code=code).exists():
            return code
