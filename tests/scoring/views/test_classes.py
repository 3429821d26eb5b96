import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from btd_site.core.files import UserFile
from scoring.formats.people import Person, read_class_list
from scoring.formats.roster import Roster
from scoring.models import Pupil, SchoolClass
from scoring.services.classes import (
    add_pupils,
    create_class,
    delete_class,
    edit_pupil,
    remove_pupil,
)
from tests.support.errors import raises_input_error

ANN, BO = Person("Ann Lee", "007"), Person("Bo Li", "008")


@pytest.mark.parametrize(
    "text",
    [
        "Ann\xa0Lee\t007\nBo  Li\t008",
        "007, Ann Lee\r\n\r\n008, Bo Li\r\n",
        "Ann\tLee\t007\nBo\tLi\t008\n",
        "Class 7B\n\nStudent ID;Surname;First name\n007;Lee;Ann\n008;Li;Bo\n007;Lee;Ann\n",
    ],
)
def test_a_class_list_is_read_as_people_paste_it(text):
    assert read_class_list(UserFile("list", text.encode())) == [ANN, BO]


@pytest.mark.parametrize(
    "text", ["1. Ann Lee\n2. Bo Li", "1) Ann Lee\n2) Bo Li", "• Ann Lee\n- Bo Li"]
)
def test_a_lists_numbers_and_bullets_are_no_part_of_a_name(text):
    assert read_class_list(UserFile("list", text.encode())) == [Person("Ann Lee"), Person("Bo Li")]


@pytest.mark.parametrize(
    ("person", "expected"),
    [
        (Person("LEE,  ann"), [1]),
        (Person(code="7"), [1]),  # a spreadsheet dropped the zeros
        (Person("007"), [1]),
        (Person("Annie", "007"), [1]),
        (Person("Bo Li"), [2, 3]),
        (Person("Bo Li", "009"), [3]),
        (Person("Ann Lee", "999"), []),
        (Person("Ann Lee", "008"), [2, 1]),
    ],
)
def test_roster_matches_one_pupil_only_if_unambiguous(person, expected):
    assert Roster({1: ANN, 2: BO, 3: Person("Bo Li", "009")}).find_candidates(person) == expected


def test_namesakes_are_two_pupils_and_a_list_added_twice_adds_nobody(owner):
    people = [Person("Ann Lee"), Person("Ann Lee"), BO]
    school_class = create_class(owner, "7B", people)
    add_pupils(school_class, people)
    add_pupils(school_class, [ANN])
    assert sorted(school_class.pupils.values_list("code", flat=True)) == ["", "007", "008"]


def test_an_id_follows_a_pupil_to_the_next_class_and_a_name_does_not(owner):
    for name in ("7B", "8B"):
        create_class(owner, name, [ANN, Person("Bo Li")])
    assert [pupil.classes.count() for pupil in Pupil.objects.all()] == [2, 1, 1]


def test_duplicate_id_error_does_not_disclose_the_other_name(owner):
    create_class(owner, "7B", [ANN, BO])
    with raises_input_error("pupil_id_taken", "007") as raised:
        create_class(owner, "7C", [Person("Cy Oh", "007")])
    assert "Ann" not in str(raised.value)
    assert SchoolClass.objects.count() == 1
    with raises_input_error("pupil_id_taken", "007"):
        edit_pupil(Pupil.objects.get(code="008"), Person("Bo Li", "007"))


def test_id_without_name_does_not_match_a_hidden_pupil(owner, colleague_client):
    create_class(owner, "7B", [ANN])
    guess, school_class = [Person(code="007")], create_class(colleague_client.user, "8B")
    with raises_input_error("pupil_id_taken", "007", "not yours") as raised:
        add_pupils(school_class, guess, colleague_client.user)
    assert "Ann" not in str(raised.value)
    assert not school_class.pupils.exists()
    assert create_class(owner, "Choir", guess).pupils.get().person == ANN
    add_pupils(school_class, [Person("Lee, Ann", "007")], colleague_client.user)
    assert create_class(colleague_client.user, "Chess", guess).pupils.get().person == ANN


def test_orphaned_pupil_is_deleted(owner, sitting, school_class):
    for code in ("00", "11"):
        remove_pupil(school_class, Pupil.objects.get(code=code))
    delete_class(create_class(owner, "Other", [ANN]))
    assert sorted(Pupil.objects.values_list("code", flat=True)) == [f"{n:02}" for n in range(11)]
    with raises_input_error("class_has_sittings"):
        delete_class(school_class)


def test_class_creator_becomes_its_teacher(colleague_client):
    file = SimpleUploadedFile("list.csv", "name,id\nZoë Ng,007\n".encode("cp1252"))
    response = colleague_client.post(reverse("classes"), {"name": "7C", "file": file}, follow=True)
    assert [pupil.person for pupil in response.context["page"]] == [Person("Zoë Ng", "007")]


def test_invalid_list_reports_row_and_preserves_input(authenticated_client):
    response = authenticated_client.post(
        reverse("classes"), {"name": "7C", "pasted": "Ann\t1\nBo\t1"}
    )
    assert "Row 2" in response.text
    assert "Ann\t1" in response.text
    assert not SchoolClass.objects.exists()
