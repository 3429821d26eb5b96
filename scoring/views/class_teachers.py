from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from btd_site.core.forms.base import FastCheckboxes, MultipleRowsField
from btd_site.core.models import User
from btd_site.core.permissions import Request, get_visible_or_404, require_owner
from btd_site.core.services.colleagues import get_colleagues
from scoring.models import SchoolClass
from scoring.services.class_teachers import set_classes, set_teachers


def _build_form(
    request: Request, label: str, choices: QuerySet[Any], initial: QuerySet[Any]
) -> forms.Form:
    data = request.POST if request.method == "POST" else None
    form = forms.Form(data, initial={"ticked": initial})
    form.fields["ticked"] = MultipleRowsField(
        choices, label=label, widget=FastCheckboxes, required=False
    )
    return form


def _get_active_staff(request: Request) -> QuerySet[User]:
    return get_colleagues(request.user).filter(is_active=True)


@require_owner
def edit_colleague_classes(request: Request, user_id: int) -> HttpResponse:
    teacher = get_object_or_404(_get_active_staff(request).exclude(pk=request.user.pk), pk=user_id)
    classes = SchoolClass.filter_visible(request.user)
    form = _build_form(request, _("Classes"), classes, teacher.classes.all())
    if form.is_valid():
        set_classes(request.user, teacher, form.cleaned_data["ticked"])
        return redirect("colleague", teacher.pk)
    context = {"colleague": teacher, "form": form, "any_classes": classes.exists()}
    return render(request, "scoring/colleague_classes.html", context)


@require_owner
def edit_class_teachers(request: Request, class_id: int) -> HttpResponse:
    school_class = get_visible_or_404(request, SchoolClass, class_id)
    form = _build_form(
        request, _("Teachers"), _get_active_staff(request), school_class.teachers.all()
    )
    if form.is_valid():
        set_teachers(request.user, school_class, form.cleaned_data["ticked"])
        return redirect(school_class)
    context = {"school_class": school_class, "form": form}
    return render(request, "scoring/class_teachers.html", context)
