"""The home page's suggestion: the next step of the user's most recent task."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time

from django.db.models import Count, Max
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.models import User
from design.models import Booklet, Design
from itembank.models import Bank
from scoring.models import Sitting
from scoring.reports.results import SITTING_RELATIONS


@dataclass(frozen=True)
class NextStep:
    updated_at: datetime
    subject: str
    reason: str
    action: str
    url: str
    uses_post: bool = False


def find_next_step(user: User) -> NextStep | None:
    return max(_iter_pending_steps(user), key=lambda step: step.updated_at, default=None)


def _iter_pending_steps(user: User) -> Iterator[NextStep]:
    bank = Bank.filter_visible(user).filter(designs=None, booklets=None).order_by("-pk").first()
    if bank and (step := _build_bank_step(user, bank)):
        yield step
    if draft := Design.filter_visible(user).filter(author=user, booklets=None).first():
        reason, url = _("Your draft is as you left it."), draft.get_absolute_url()
        yield NextStep(draft.updated, str(draft), reason, _("Finish the design"), url)
    booklets = Booklet.filter_visible(user).filter(author=user, sittings=None)
    if booklet := booklets.order_by("-pk").first():
        reason = _("The booklet is ready. Print it, and say which class will take it.")
        url = booklet.get_absolute_url()
        yield NextStep(booklet.issued, booklet.title, reason, _("Print it"), url)
    sittings = Sitting.filter_visible(user).filter(school_class__teachers=user)
    if sitting := sittings.select_related(*SITTING_RELATIONS).order_by("-pk").first():
        yield _build_sitting_step(sitting)


def _build_bank_step(user: User, bank: Bank) -> NextStep | None:
    updated_at, name = bank.created, bank.name
    if bank.items.exclude(parameters=None).exists():
        reason = _(
            "The bank is ready. Say who the test is for, and the questions are picked for you."
        )
        url = reverse("design-new", args=[bank.pk])
        return NextStep(updated_at, name, reason, _("Design a test"), url, uses_post=True)
    if not user.can_edit_banks:
        return None
    if bank.model_type.is_polytomous or not bank.items.exists():
        reason = _("The bank needs questions with difficulties before it can make a test.")
        return NextStep(updated_at, name, reason, _("Open the bank"), bank.get_absolute_url())
    reason = _("Its questions have no difficulties yet. Your own judgement is enough to start.")
    url = reverse("bank-guesses", args=[bank.pk])
    return NextStep(updated_at, name, reason, _("Say how hard they are"), url)


def _build_sitting_step(sitting: Sitting) -> NextStep:
    returns = sitting.returns.aggregate(count=Count("pk"), last=Max("updated"))
    updated_at = returns["last"] or timezone.make_aware(datetime.combine(sitting.date, time.max))
    entered, total = returns["count"] + sitting.count_absent(), sitting.get_roster().count()
    if entered < total or not returns["count"]:
        reason = _("{entered} of {total} pupils are entered.").format(entered=entered, total=total)
        action, url = _("Enter results"), sitting.get_absolute_url()
    else:
        reason = _("The results are in. See what to teach next, and print a page for each parent.")
        action, url = _("Read the report"), reverse("sitting-report", args=[sitting.pk])
    return NextStep(updated_at, str(sitting), reason, action, url)
