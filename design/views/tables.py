"""The paper's tables, computed per request."""

from django.http import HttpResponse
from django.views.decorators.http import require_safe

from btd_site.core.permissions import Request
from btd_site.core.responses import render_page_or_partial
from design.forms.tables import TablesForm
from design.printing import paper_tables as tables
from itembank.irt.scale import Unit
from itembank.models.banks import UNITS


@require_safe
def render_paper_tables(request: Request) -> HttpResponse:
    form = TablesForm(request.GET, label_suffix="")
    form.full_clean()  # invalid fields are omitted from cleaned_data; the tables still render
    scale, width, sd = form.scale, *map(form.cleaned_data.get, ("width", "spread"))
    context = {
        "form": form,
        "units": UNITS[scale.unit],
        "in_brytes": scale.unit is Unit.BRYTE,
        "widths": tables.build_width_table(scale, sd),
        "coefficients": tables.build_coefficient_table(scale, sd),
        "measures": tables.build_measure_table(scale, width),
        "root_coefficients": tables.build_error_table(scale, width),
        "precision": tables.build_precision_table(scale),
        "success": tables.build_success_table(scale),
    }
    return render_page_or_partial(request, "design/printing/tables.html", "tables", context)
