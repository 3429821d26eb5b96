"""The information page of a graded bank, and the loading of example banks."""

from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from btd_site.core.charts.drawing import ShadedRange
from btd_site.core.permissions import Request, require_designer
from btd_site.core.responses import paginate_rows
from itembank import charts
from itembank.forms.graded import IntervalForm
from itembank.irt.graded.dichotomizing import compare_dichotomizations
from itembank.irt.graded.model import as_graded
from itembank.models import Bank
from itembank.services.example_banks import add_example_bank
from itembank.services.item_pool import get_pool


def render_information(request: Request, bank: Bank) -> HttpResponse:
    pool, scale = get_pool(bank), bank.scale
    defaults = {"low": scale.format_position(-1), "high": scale.format_position(1)}
    form = IntervalForm(request.GET if "low" in request.GET else defaults)
    context: dict[str, Any] = {"bank": bank, "scale": scale, "form": form}
    if pool:
        model = as_graded(pool.model)
        low, high = form.get_interval(scale)
        splits = compare_dichotomizations(model, low, high)
        page = paginate_rows(request, range(len(pool)))
        items = bank.items.in_bulk(pool.ids[list(page)].tolist())
        band = ShadedRange(scale.to_position(low), scale.to_position(high))
        grid = np.linspace(low, high, 21)
        context |= {
            "comparison": splits,
            "graded_sem": splits.graded_information**-0.5,
            "splits": [(_("The best split"), splits.best), (_("The worst split"), splits.worst)],
            "chart": charts.plot_dichotomizations(model, splits, band, scale),
            "page": page,
            "rows": [
                {
                    "item": items[pool.ids[index]],
                    "a": model.discriminations[index],
                    "thresholds": model.get_item_thresholds(index),
                    "information": model.select_items([index]).compute_information(grid).mean(),
                    "best": splits.best.thresholds[index],
                    "worst": splits.worst.thresholds[index],
                }
                for index in page
            ],
        }
    return render(request, "itembank/graded/information.html", context)


@require_POST
@require_designer
def load_example_bank(request: Request, name: str) -> HttpResponse:
    return redirect("bank-map", add_example_bank(request.user, name).pk)
