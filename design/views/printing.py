"""The print kit: a booklet's documents in a chosen layout."""

from datetime import timedelta

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import build_download
from design.forms.printing import LayoutForm
from design.models import Booklet
from design.printing.printable import Layout, PaperSize
from design.services.documents import DocumentType, format_document_name, get_or_render_document

PAPER_COOKIE = "btd_paper"  # the templates that offer a paper size read it


def set_paper_cookie(response: HttpResponseBase, paper: PaperSize) -> None:
    response.set_cookie(PAPER_COOKIE, paper, timedelta(days=365), samesite="Lax")


@require_safe
def render_print_kit(request: Request, booklet_id: int) -> HttpResponse:
    booklet = get_visible_or_404(request, Booklet, booklet_id, "bank")
    return _render_kit_page(request, booklet, LayoutForm(request.GET))


@require_safe
def download_document(request: Request, booklet_id: int, document: str) -> HttpResponseBase:
    booklet = get_visible_or_404(request, Booklet, booklet_id, "bank")
    if document not in DocumentType:
        raise Http404
    document_type, form = DocumentType(document), LayoutForm(request.GET)
    if form.is_valid():
        layout = Layout.from_dict(form.cleaned_data)
        with capture_form_errors(form):
            data = get_or_render_document(booklet, document_type, layout)
            response = build_download(format_document_name(booklet, document_type), data)
            if "paper" in request.GET:
                set_paper_cookie(response, layout.paper)
            return response
    return _render_kit_page(request, booklet, form)


def _render_kit_page(request: Request, booklet: Booklet, form: LayoutForm) -> HttpResponse:
    context = {"booklet": booklet, "layout_form": form}
    return render(request, "design/printing/kit.html", context, status=400 if form.errors else 200)
