from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import confirm_deletion, paginate_rows
from design.charts import plans
from design.models import Booklet, BookletItem, Design, TrialEntry
from design.services import booklets as booklet_services
from design.services.booklets import load_booklet_records, load_booklet_trials
from itembank.models import Item


def list_booklets(request: Request) -> HttpResponse:
    booklets = Booklet.filter_visible(request.user).select_related("bank")
    return render(request, "design/booklet_list.html", {"page": paginate_rows(request, booklets)})


def render_booklet(request: Request, booklet_id: int) -> HttpResponse:
    booklet = get_visible_or_404(request, Booklet, booklet_id, "bank")
    records, scale, plan = load_booklet_records(booklet), booklet.bank.scale, booklet.plan
    difficulties = booklet.edition.model.locations
    codes = [record.code for record in records]
    context = {
        "booklet": booklet,
        "scale": scale,
        "records": records,
        "can_delete": booklet.can_be_deleted_by(request.user),
        "has_visible_draft": Design.filter_visible(request.user).filter(booklets=booklet).exists(),
        "trials": load_booklet_trials(booklet),
        "sem": plan.compute_sem(booklet.edition.model),
        "map": plans.build_selection_map(plan, difficulties, codes, scale),
        "curves": plans.build_sem_chart(plan, scale, booklet.edition.model),
    }
    return render(request, "design/booklet.html", context)


def delete_booklet(request: Request, booklet_id: int) -> HttpResponse:
    booklet, reason = get_visible_or_404(request, Booklet, booklet_id), ""
    if not booklet.can_be_deleted_by(request.user):
        raise PermissionDenied
    if request.method == "POST":
        try:
            booklet_services.delete_booklet(booklet)
            return redirect("booklets")
        except InputError as error:
            reason = str(error)
    consequence = _("Copies that you have printed can then no longer be scored. The items stay.")
    return confirm_deletion(request, booklet, consequence, booklet.get_absolute_url(), reason)


def list_item_uses(request: Request, item_id: int) -> HttpResponse:
    """A fragment of the item's page."""
    item = get_visible_or_404(request, Item, item_id)
    uses = [
        use
        for model in (BookletItem, TrialEntry)
        for use in model.filter_visible(request.user)
        .filter(version__item=item)
        .select_related("booklet", "version")
        .order_by("-booklet")
    ]
    return render(request, "design/item_uses.html", {"uses": uses})
