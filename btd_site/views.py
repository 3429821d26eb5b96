"""Views that span several apps."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.permissions import Request, require_designer
from btd_site.core.services.accounts import needs_owner
from btd_site.demo import sittings
from btd_site.next_step import find_next_step
from design.models import Booklet, Design
from itembank.models import Bank
from scoring.models import Sitting

RECENT_COUNT = 4


@login_not_required
def render_home(request: Request) -> HttpResponse:
    if not request.user.is_authenticated:
        if needs_owner():
            return render(request, "core/sign_in.html", {"needs_owner": True})
        return redirect("sign-in")
    user = request.user
    recent_sittings = Sitting.filter_visible(user).select_related("booklet", "school_class")
    context = {
        "step": find_next_step(user),
        "banks": Bank.filter_visible(user)[:RECENT_COUNT],
        "designs": Design.filter_visible(user).filter(booklets=None)[:RECENT_COUNT],
        "booklets": Booklet.filter_visible(user)[:RECENT_COUNT],
        "sittings": recent_sittings[:RECENT_COUNT],
    }
    return render(request, "home.html", context)


@require_POST
@require_designer
def load_demonstration(request: Request) -> HttpResponse:
    bank, sitting = sittings.load_demonstration(request.user)
    if sitting:
        message = format_html(
            '{} <a href="{}">{}</a>',
            _("Two booklets come with this bank, and a simulated class has sat them both."),
            reverse("sitting-report", args=[sitting.pk]),
            _("Read the class's report"),
        )
        messages.success(request, message)
    return redirect(bank)
