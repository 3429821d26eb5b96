from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.models import order_by_name
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import confirm_deletion, paginate_rows
from scoring.formats.people import Person
from scoring.forms.classes import ClassListForm, ClassNameForm, NewClassForm, PupilForm
from scoring.models import SchoolClass
from scoring.services import classes

PREVIEW_ROW_COUNT = 40
RECENT_SITTING_COUNT = 12


def list_classes(request: Request) -> HttpResponse:
    form = NewClassForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            name, people = form.cleaned_data["name"], form.cleaned_data["people"]
            return redirect(classes.create_class(request.user, name, people))
    visible = SchoolClass.filter_visible(request.user)
    page = paginate_rows(request, visible)
    rows = visible.filter(pk__in=[row.pk for row in page]).annotate(size=Count("pupils"))
    context = {"page": page, "classes": rows.order_by(order_by_name("name"), "pk"), "form": form}
    return render(request, "scoring/class_list.html", context)


@require_POST
def preview_class_list(request: Request) -> HttpResponse:
    """Render the parsed class list as a fragment, while the user types it."""
    form = ClassListForm(request.POST, request.FILES)
    people = form.cleaned_data["people"] if form.is_valid() else []
    context = {"form": form, "people": people[:PREVIEW_ROW_COUNT], "count": len(people)}
    return render(request, "scoring/class_list_preview.html", context)


def render_class(request: Request, class_id: int) -> HttpResponse:
    school_class = get_visible_or_404(request, SchoolClass, class_id)
    form = ClassListForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            initial_count, people = school_class.pupils.count(), form.cleaned_data["people"]
            if not people:
                raise InputError(_("Type a name, or choose a file."), "pasted", code="required")
            classes.add_pupils(school_class, people, request.user)
            added = school_class.pupils.count() - initial_count
            text = _("Pupils added: {added}. Already in the class: {known}.")
            messages.success(request, text.format(added=added, known=len(people) - added))
            return redirect(school_class)
    pupils = school_class.list_pupils()
    page, labels = paginate_rows(request, pupils), classes.get_namesake_labels(pupils)
    context = {
        "school_class": school_class,
        "page": page,
        "pupils": [(pupil, labels.get(pupil.pk)) for pupil in page],
        "past_pupils": school_class.get_past_pupils(),
        "sittings": school_class.sittings.select_related("booklet")[:RECENT_SITTING_COUNT],
        "form": form,
    }
    return render(request, "scoring/class.html", context)


def rename_class(request: Request, class_id: int) -> HttpResponse:
    school_class = get_visible_or_404(request, SchoolClass, class_id)
    form = ClassNameForm(request.POST or None, initial={"name": school_class.name})
    if form.is_valid():
        school_class.name = form.cleaned_data["name"]
        school_class.save(update_fields=["name"])
        return redirect(school_class)
    return render(request, "scoring/class_edit.html", {"school_class": school_class, "form": form})


def delete_class(request: Request, class_id: int) -> HttpResponse:
    school_class, error_message = get_visible_or_404(request, SchoolClass, class_id), ""
    if request.method == "POST":
        try:
            classes.delete_class(school_class)
            return redirect("classes")
        except InputError as error:
            error_message = str(error)
    consequences = _("Pupils who are in no other class and have no results are deleted with it.")
    return confirm_deletion(
        request, school_class, consequences, school_class.get_absolute_url(), error_message
    )


def edit_pupil(request: Request, class_id: int, pupil_id: int) -> HttpResponse:
    school_class = get_visible_or_404(request, SchoolClass, class_id)
    pupil = get_object_or_404(school_class.pupils, pk=pupil_id)
    if "remove" in request.POST:
        try:
            classes.remove_pupil(school_class, pupil)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(school_class)
    form = PupilForm(request.POST or None, initial=pupil.person._asdict())
    if form.is_valid():
        with capture_form_errors(form):
            classes.edit_pupil(pupil, Person(**form.cleaned_data))
            return redirect(school_class)
    context = {"school_class": school_class, "pupil": pupil, "form": form}
    return render(request, "scoring/class_edit.html", context)
