"""The demonstration's booklets, and a simulated class that sits them."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from numpy.random import Generator, default_rng

from btd_site.core.models import User, Workspace
from btd_site.demo.bank import load_demonstration_bank
from design.models import Booklet
from design.planning.matching import assign_items
from design.planning.plans import build_plan
from design.planning.stopping import simulate_pupils
from design.planning.target import Target
from design.services.booklets import issue_booklet
from itembank.irt.base import Floats
from itembank.models import Bank
from itembank.services.item_pool import get_pool
from scoring.analysis.observations import Observation
from scoring.models import Sitting
from scoring.reports.next_test import compute_next_target
from scoring.reports.results import load_results
from scoring.services.classes import create_class
from scoring.services.returns import save_returns

PUPIL_COUNT, SEED = 28, 1975
FIRST_TARGET = Target(0.5, 1.5)  # logits
GAIN_MEAN, GAIN_SD = 0.7, 0.4
SITTING_INTERVAL = timedelta(weeks=20)
BOOKLET_LENGTH, SEGMENT_LENGTH = 60, 26


@transaction.atomic
def load_demonstration(user: User) -> tuple[Bank, Sitting | None]:
    """Only a new bank gets booklets and a class: an older one may have been edited."""
    Workspace.objects.select_for_update(no_key=True).get(pk=user.workspace_id)
    existing_ids = set(Bank.filter_visible(user).values_list("pk", flat=True))
    bank = load_demonstration_bank(user)
    return bank, None if bank.pk in existing_ids else simulate_class(user, bank)


def simulate_class(user: User, bank: Bank) -> Sitting:
    """Return the second sitting, whose booklet is designed from the first one's measures."""
    rng = default_rng(SEED)
    school_class = create_class(user, _("Simulated class (demonstration)"))
    for number in range(1, PUPIL_COUNT + 1):
        name, code = _("Pupil {number:02}").format(number=number), f"simulated-{number:02}"
        pupil, _created = user.workspace.pupils.get_or_create(code=code, defaults={"name": name})
        school_class.pupils.add(pupil)
    abilities = rng.normal(FIRST_TARGET.mean, FIRST_TARGET.sd, PUPIL_COUNT)

    def simulate_sitting(title: str, target: Target, abilities: Floats, age: timedelta) -> Sitting:
        booklet, date = _create_booklet(user, bank, target, title), timezone.localdate() - age
        sitting = school_class.sittings.create(booklet=booklet, date=date, simulated=True)
        pupil_ids = school_class.pupils.values_list("pk", flat=True)
        observations = _simulate_returns(booklet, abilities, rng)
        save_returns(sitting, dict(zip(pupil_ids, observations, strict=True)), user)
        return sitting

    title = _("First check (demonstration)")
    first = simulate_sitting(title, FIRST_TARGET, abilities, SITTING_INTERVAL)
    measured = compute_next_target(load_results(first))
    target = Target(measured.mean + GAIN_MEAN, measured.sd)
    abilities = abilities + rng.normal(GAIN_MEAN, GAIN_SD, PUPIL_COUNT)
    return simulate_sitting(_("Second check (demonstration)"), target, abilities, timedelta())


def _create_booklet(user: User, bank: Bank, target: Target, title: str) -> Booklet:
    plan, pool = build_plan(target, length=BOOKLET_LENGTH, segment=SEGMENT_LENGTH), get_pool(bank)
    indexes = assign_items(plan.difficulties, pool.difficulties)
    return issue_booklet(bank, pool.ids[indexes].tolist(), plan, title, user)


def _simulate_returns(booklet: Booklet, abilities: Floats, rng: Generator) -> list[Observation]:
    assert booklet.rule is not None
    result = simulate_pupils(booklet.edition.model.locations, booklet.rule, abilities, rng)
    rows = zip(result.item_scores, result.easiest, result.hardest, result.starts, strict=True)
    return [
        Observation.from_item_scores(int(low), scores[low - 1 : high].tolist(), start=int(start))
        for scores, low, high, start in rows
    ]
