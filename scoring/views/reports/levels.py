from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from itembank.models import Bank
from itembank.services.item_pool import get_pool
from scoring.forms.levels import LevelsForm
from scoring.models import Sitting
from scoring.services.levels import set_levels
from scoring.views.reports.responses import get_selected_row


@require_designer
def edit_levels(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    sitting = get_selected_row(request, "sitting", Sitting.filter_visible(request.user))
    form = LevelsForm(bank, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with capture_form_errors(form):
            set_levels(bank, form.levels)
            messages.success(request, _("The levels are saved."))
            return redirect("sitting-report", sitting.pk) if sitting else redirect(bank)
    locations = bank.scale.to_position(get_pool(bank).difficulties)
    items = MarkerSeries(locations, _("Items"), Color.MUTED)
    chart = VariableMap(_("The bank's items on the ruler"), bank.scale.unit.plural, [items])
    context = {"bank": bank, "form": form, "map": chart}
    return render(request, "scoring/reports/levels.html", context)
