from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import confirm_deletion, paginate_rows
from design.forms.drafts import InitialTargetForm
from design.models import Design
from design.models.booklets import MAX_TITLE_LENGTH
from design.planning.target import Target
from design.services.drafts import create_design
from itembank.models import Bank


def list_designs(request: Request) -> HttpResponse:
    designs = Design.filter_visible(request.user).select_related("bank")
    page = paginate_rows(request, designs.prefetch_related("booklets"))
    context = {"banks": Bank.filter_visible(request.user), "page": page}
    return render(request, "design/design_list.html", context)


@require_POST
def add_design(request: Request, bank_id: int) -> HttpResponse:
    bank, form = get_visible_or_404(request, Bank, bank_id), InitialTargetForm(request.POST)
    try:
        has_target, values = form.is_valid(), form.cleaned_data
        target = Target(values["mean"], values["sd"], scale=bank.scale) if has_target else None
        title = values.get("title", "")[:MAX_TITLE_LENGTH]
        return redirect(create_design(bank, request.user, target, title))
    except InputError as error:
        messages.warning(request, str(error))
        return redirect(bank)


def delete_design(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id)
    if request.method == "POST":
        design.delete()
        return redirect("designs")
    consequence = _("Only the draft goes. Booklets issued from it stay.")
    return confirm_deletion(request, design, consequence, reverse("designs"))
