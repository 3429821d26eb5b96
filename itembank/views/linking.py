from typing import Any

import numpy as np
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.curves import CurveChart, Series
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.jobs import start_job
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import paginate_rows
from itembank.irt.scale import Scale
from itembank.models import Bank
from itembank.services.bank_linking import BankLink, link_banks


@require_designer
def link_bank(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    other_banks = Bank.filter_visible(request.user).filter(model=bank.model).exclude(pk=bank.pk)
    form = forms.Form(request.POST or request.GET or None)
    form.fields["other"] = forms.ModelChoiceField(other_banks, label=_("The other bank"))
    context: dict[str, Any] = {"bank": bank, "scale": bank.scale, "form": form}
    if form.is_valid():
        with capture_form_errors(form):
            source_bank = form.cleaned_data["other"]
            bank_link = link_banks(bank, source_bank)
            if request.method == "POST":
                title = _("Bringing in the items of “{bank}”").format(bank=source_bank)
                arguments = {"bank_id": bank.pk, "other_id": source_bank.pk}
                job = start_job(request.user, title, "itembank.import_linked_items", arguments)
                return redirect(job)
            link = bank_link.link
            rows = zip(bank_link.common_items, link.residuals.tolist(), link.is_used, strict=True)
            context |= {
                "other": source_bank,
                "bank_link": bank_link,
                "used_count": int(link.is_used.sum()),
                "chart": _plot_common_items(bank_link, bank.scale),
                "page": paginate_rows(request, sorted(rows, key=lambda row: -abs(row[1]))),
            }
    return render(request, "itembank/calibration/link.html", context)


def _plot_common_items(bank_link: BankLink, scale: Scale) -> CurveChart:
    logits = np.array([target.difficulty for target, _source in bank_link.common_items], float)
    xs, ys = scale.to_position(logits), scale.to_position(logits - bank_link.link.residuals)
    limits, is_used = np.array([xs.min(), xs.max()]), bank_link.link.is_used
    series = [
        Series(limits, limits, _("Perfect agreement"), Color.MUTED, is_dashed=True),
        Series(xs[is_used], ys[is_used], _("In the link"), is_scatter=True),
        Series(xs[~is_used], ys[~is_used], _("Left out"), Color.ACCENT, is_scatter=True),
    ]
    return CurveChart(
        _("The common items' difficulties in the two banks"),
        _("In this bank ({unit})").format(unit=scale.unit.plural),
        _("In the other, once shifted"),
        [line for line in series if len(line.xs)],
        height=280,
    )
