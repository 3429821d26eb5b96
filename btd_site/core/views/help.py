from django.http import HttpResponse
from django.shortcuts import render

from btd_site.core.glossary import TERMS
from btd_site.core.permissions import Request


def render_help(request: Request) -> HttpResponse:
    return render(request, "core/help.html", {"terms": TERMS})
