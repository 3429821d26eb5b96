"""Classes and their pupils."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.models import User, Workspace
from scoring.formats.people import MAX_CLASS_SIZE, Person
from scoring.formats.roster import Roster, is_same_name, normalize_name
from scoring.models import Pupil, Return, SchoolClass, TestAttempt
from scoring.services.returns import BATCH_SIZE

Membership = SchoolClass.pupils.through


@transaction.atomic
def create_class(user: User, name: str, people: Sequence[Person] = ()) -> SchoolClass:
    school_class = SchoolClass.objects.create(workspace_id=user.workspace_id, name=name)
    school_class.teachers.add(user)
    add_pupils(school_class, people, user)
    return school_class


@transaction.atomic
def add_pupils(
    school_class: SchoolClass, people: Sequence[Person], user: User | None = None
) -> list[Pupil]:
    """Return a pupil of `school_class` for each of `people`. It is idempotent.

    An id matches across the workspace, but a pupil hidden from `user` also needs the name, since
    ids are guessable. A name matches only in this class and only once, so a name that is listed
    twice is two pupils.
    """
    _validate_people(people)
    Workspace.objects.select_for_update(no_key=True).get(pk=school_class.workspace_id)
    by_code = _fetch_pupils_by_code(school_class.workspace_id, people)
    unmatched = defaultdict(list)
    visible = Pupil.filter_visible(user) if user and by_code else Pupil.objects.none()
    visible_ids = set(visible.values_list("pk", flat=True))
    for member in _get_past_and_present_pupils(school_class).order_by("pk"):
        visible_ids.add(member.pk)
        if member.code not in by_code:
            unmatched[normalize_name(member.name)].append(member)
    pupils, updated, errors = [], [], []
    for person in people:
        pupil = (
            by_code.get(person.code)
            or _pop_matching_pupil(unmatched[normalize_name(person.label)], person)
            or Pupil(workspace_id=school_class.workspace_id, name=person.label)
        )
        is_unnamed = pupil.name == pupil.code
        if person.name and not is_unnamed and not is_same_name(person.name, pupil.name):
            errors.append(_describe_duplicate_id(person))
        elif pupil.pk and pupil.pk not in visible_ids and not _is_identity_confirmed(person, pupil):
            errors.append(_describe_hidden_id(person))
        before = pupil.person
        pupil.name = person.label if is_unnamed else pupil.name
        pupil.code, pupil.email = pupil.code or person.code, person.email or pupil.email
        if pupil.pk and pupil.person != before:
            updated.append(pupil)
        if person.code:
            by_code[person.code] = pupil
        pupils.append(pupil)
    raise_if_errors(errors, code="pupil_id_taken")
    Pupil.objects.bulk_update(updated, ["name", "code", "email"], BATCH_SIZE)
    unsaved = {id(pupil): pupil for pupil in pupils if not pupil.pk}  # an id may be listed twice
    Pupil.objects.bulk_create(unsaved.values(), BATCH_SIZE)
    memberships = (Membership(schoolclass=school_class, pupil_id=pupil.pk) for pupil in pupils)
    Membership.objects.bulk_create(memberships, BATCH_SIZE, ignore_conflicts=True)
    if school_class.pupils.count() > MAX_CLASS_SIZE:
        message = _("A class holds up to {:,} pupils.").format(MAX_CLASS_SIZE)
        raise InputError(message, code="class_size_out_of_range")
    return pupils


def get_or_add_pupil(school_class: SchoolClass, name: str) -> Pupil:
    """Return the member whose name or id is `name`, adding one if there is none."""
    candidates = build_roster(school_class.pupils.all()).find_candidates(Person(name))
    if len(candidates) > 1:
        message = _("This class has more than one “{}”. Type the id, or use the class's grid.")
        raise InputError(message.format(name), "name", code="ambiguous_pupil")
    if candidates:
        return school_class.pupils.get(pk=candidates[0])
    return add_pupils(school_class, [Person(name)])[0]


def get_namesake_labels(pupils: QuerySet[Pupil]) -> dict[int, str]:
    """Return a label by pk for pupils with duplicate names, fetching only those."""
    counts = pupils.order_by().values("name").annotate(count=Count("pk"))
    return build_roster(pupils.filter(name__in=counts.filter(count__gt=1).values("name"))).namesakes


def build_roster(pupils: QuerySet[Pupil]) -> Roster:
    rows = pupils.values_list("pk", "name", "code", "email")
    return Roster({pk: Person(name, code, email) for pk, name, code, email in rows})


def edit_pupil(pupil: Pupil, person: Person) -> None:
    _validate_people([person])
    pupil.name, pupil.code, pupil.email = person.label, person.code, person.email
    try:
        with transaction.atomic():
            pupil.save()
    except IntegrityError:
        raise InputError(_describe_duplicate_id(person), "code", code="pupil_id_taken") from None


@transaction.atomic
def remove_pupil(school_class: SchoolClass, pupil: Pupil) -> None:
    """Remove the membership and keep the returns. A pupil with no class or return is deleted."""
    states = TestAttempt.State.WORKING, TestAttempt.State.MARKING, TestAttempt.State.CONFLICT
    if pupil.attempts.filter(test__sitting__school_class=school_class, state__in=states).exists():
        message = _(
            "This pupil has answers on screen that are not counted yet, and they would be "
            "lost. First close that test and finish its marking, on its “On screen” tab."
        )
        raise InputError(message, code="unfinished_attempt")
    school_class.pupils.remove(pupil)
    Pupil.objects.filter(pk=pupil.pk, classes=None, returns=None).delete()


@transaction.atomic
def delete_class(school_class: SchoolClass) -> None:
    if school_class.sittings.exists():
        message = _("This class has sittings, whose results depend on it. Delete them first.")
        raise InputError(message, code="class_has_sittings")
    school_class.delete()
    delete_orphaned_pupils(school_class.workspace_id)


def delete_orphaned_pupils(workspace_id: int) -> None:
    """A pupil with no class and no return appears on no page, so nobody could erase them."""
    Pupil.objects.filter(workspace=workspace_id, classes=None, returns=None).delete()


def _get_past_and_present_pupils(school_class: SchoolClass) -> QuerySet[Pupil]:
    members = Membership.objects.filter(schoolclass=school_class).values("pupil")
    respondents = Return.objects.filter(sitting__school_class=school_class).values("pupil")
    return Pupil.objects.filter(pk__in=members.union(respondents))


def _fetch_pupils_by_code(workspace_id: int, people: Sequence[Person]) -> dict[str, Pupil]:
    pupils = Pupil.objects.filter(workspace=workspace_id).exclude(code="").order_by()
    batches = batched((person.code for person in people if person.code), BATCH_SIZE, strict=False)
    return {pupil.code: pupil for batch in batches for pupil in pupils.filter(code__in=batch)}


def _pop_matching_pupil(namesakes: list[Pupil], person: Person) -> Pupil | None:
    for index, pupil in enumerate(namesakes):
        has_other_email = person.email and not _is_email_compatible(person, pupil)
        if not (person.code and pupil.code) and not has_other_email:
            return namesakes.pop(index)
    return None


def _is_identity_confirmed(person: Person, pupil: Pupil) -> bool:
    """Return True if `person` has the name of `pupil`, or a match would disclose only the id."""
    if pupil.name != pupil.code:
        return is_same_name(person.label, pupil.name)
    return _is_email_compatible(person, pupil)


def _is_email_compatible(person: Person, pupil: Pupil) -> bool:
    return pupil.email.casefold() in ("", person.email.casefold())


def _describe_hidden_id(person: Person) -> str:
    return _(
        "The id “{code}” belongs to a pupil in a class that is not yours. Give the pupil's name "
        "beside it, or ask an owner to add them."
    ).format(code=person.code)


def _validate_people(people: Iterable[Person]) -> None:
    invalid = (person for person in people if person.error_message)
    errors = [f"{person.label[:40]}: {person.error_message}" for person in invalid]
    raise_if_errors(errors, code="invalid_pupil")


def _describe_duplicate_id(person: Person) -> str:
    """It does not name the other pupil, who may be in a class that this user cannot see."""
    return _(
        "{name} cannot have the id “{code}”: it belongs to a pupil with another name. Ids must "
        "differ across the whole school. Check it, or leave it out."
    ).format(name=person.label, code=person.code)
