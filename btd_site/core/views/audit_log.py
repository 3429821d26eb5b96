from django.http import HttpResponse
from django.shortcuts import render

from btd_site.core.forms.audit_log import AuditLogFilterForm
from btd_site.core.models import AuditLogEntry
from btd_site.core.permissions import Request
from btd_site.core.responses import paginate_rows


def list_audit_log(request: Request) -> HttpResponse:
    form = AuditLogFilterForm(request)
    entries = AuditLogEntry.filter_visible(request.user).select_related("user")
    if form.is_valid():
        filters = {name: value for name, value in form.cleaned_data.items() if value}
        entries = entries.filter(**filters)
    return render(request, "core/log.html", {"form": form, "page": paginate_rows(request, entries)})
