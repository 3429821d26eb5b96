from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core import permissions
from btd_site.core.forms.accounts import InvitationForm, RoleForm, SchoolForm
from btd_site.core.models import Invitation, User
from btd_site.core.permissions import Request, get_visible_or_404, require_owner
from btd_site.core.services import colleagues


def _get_colleague(request: Request, user_id: int) -> User:
    others = colleagues.get_colleagues(request.user).exclude(pk=request.user.pk)
    return get_object_or_404(others, pk=user_id)


def _render_link(request: Request, path: str, name: object, is_invitation: bool) -> HttpResponse:
    link = permissions.build_absolute_url(request, path)
    flags = {"is_invitation": is_invitation, "is_loopback": permissions.is_loopback_url(link)}
    return render(request, "core/secret_link.html", {"link": link, "name": name, **flags})


@require_owner
def list_colleagues(request: Request) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        path = colleagues.create_invitation(request.user, **form.cleaned_data)
        return _render_link(request, path, form.cleaned_data["name"], is_invitation=True)
    members = colleagues.get_colleagues(request.user).prefetch_related("classes")
    context = {
        "form": form,
        "colleagues": [user for user in members if user.is_active],
        "removed": [user for user in members if not user.is_active],
        "invitations": Invitation.filter_visible(request.user),
    }
    return render(request, "core/colleagues.html", context)


@require_owner
def rename_school(request: Request) -> HttpResponse:
    workspace = request.user.workspace
    form = SchoolForm(request.POST or None, initial={"school": workspace.name})
    if form.is_valid():
        workspace.name = form.cleaned_data["school"]
        workspace.save(update_fields=["name"])
        return redirect("colleagues")
    return render(request, "core/school.html", {"form": form})


@require_POST
@require_owner
def withdraw_invitation(request: Request, invitation_id: int) -> HttpResponse:
    invitation = get_visible_or_404(request, Invitation, invitation_id)
    colleagues.withdraw_invitation(request.user, invitation)
    messages.success(request, _("That link no longer works."))
    return redirect("colleagues")


@require_owner
def edit_colleague(request: Request, user_id: int) -> HttpResponse:
    colleague = _get_colleague(request, user_id)
    form = RoleForm(request.POST or None, initial={"role": colleague.role})
    if form.is_valid():
        colleagues.change_role(request.user, colleague, form.cleaned_data["role"])
        messages.success(request, _("The role is saved."))
        return redirect("colleague", colleague.pk)
    return render(request, "core/colleague.html", {"colleague": colleague, "form": form})


@require_POST
@require_owner
def issue_password_link(request: Request, user_id: int) -> HttpResponse:
    colleague = _get_colleague(request, user_id)
    path = colleagues.issue_password_link(request.user, colleague)
    return _render_link(request, path, colleague, is_invitation=False)


@require_owner
def remove_colleague(request: Request, user_id: int) -> HttpResponse:
    colleague = _get_colleague(request, user_id)
    if request.method == "POST":
        colleagues.deactivate_colleague(request.user, colleague)
        messages.success(request, _("{name} can no longer sign in.").format(name=colleague))
        return redirect("colleagues")
    return render(request, "core/remove_colleague.html", {"colleague": colleague})
