"""The target of a class's next test, from its measures."""

from django.utils.translation import gettext as _

from btd_site.core.models import User
from design.models import Design
from design.planning.target import MAX_SD, Target
from design.services.drafts import build_design
from scoring.reports.results import SittingResults


def compute_next_target(results: SittingResults) -> Target:
    """The SD excludes error variance, but is at least the RMS error: a test that cannot separate
    the pupils has not shown that their abilities are equal.
    """
    summary = results.summary
    return Target(summary.mean, min(summary.target_sd, MAX_SD))


def design_next_test(user: User, results: SittingResults) -> Design:
    """The title omits the class's name: every colleague sees a booklet's title and target."""
    bank = results.sitting.booklet.bank
    title = _("{bank}: next test").format(bank=bank.name[:80])
    design = build_design(bank, user, bank.scale, compute_next_target(results), title)
    design.is_private = True
    design.save()
    return design
