import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.utils import timezone

from btd_site.core.models import AuditLogEntry, Invitation, User
from btd_site.core.services import colleagues
from scoring.models import SchoolClass
from tests.support.errors import raises_input_error
from tests.support.live_server import PASSWORD


def create_client(user):
    client = Client()
    client.force_login(user)
    return client


def post_join_form(link, username, **extra_fields):
    fields = {"username": username, "password1": PASSWORD, "password2": PASSWORD, **extra_fields}
    return Client().post(link, fields)


@pytest.fixture
def teacher(make_user, owner):
    return make_user("teacher", owner.workspace, "teacher")


def test_an_invitation_makes_one_account_in_the_role_given(authenticated_client, owner):
    link = authenticated_client.post("/colleagues/", {"name": "Maths", "role": "designer"}).context[
        "link"
    ]
    assert link.split("/")[-2] not in str(Invitation.objects.values().get())
    assert "already exists" in post_join_form(link, "OWNER").text
    assert post_join_form(link, "maths", role="owner").status_code == 302
    assert post_join_form(link, "second").status_code == 404
    new_user = User.objects.exclude(pk=owner.pk).get()
    assert (new_user.workspace, new_user.role) == (owner.workspace, "designer")


def test_concurrent_acceptance_of_an_invitation_succeeds_once(owner):
    colleagues.create_invitation(owner, "Maths", "teacher")
    first, second = Invitation.objects.get(), Invitation.objects.get()
    colleagues.accept_invitation(first, User(username="first"))
    with raises_input_error("invalid_invitation"):
        colleagues.accept_invitation(second, User(username="second"))


@pytest.mark.parametrize("cause", ["expired", "withdrawn", "inviter removed", "inviter demoted"])
def test_invitation_is_invalidated(authenticated_client, owner, make_user, cause):
    second_owner = make_user("deputy", owner.workspace)
    link = colleagues.create_invitation(second_owner, "Maths", "owner")
    {
        "expired": lambda: Invitation.objects.update(expires=timezone.now()),
        "withdrawn": lambda: authenticated_client.post(
            f"/invitations/{Invitation.objects.get().pk}/withdraw/"
        ),
        "inviter removed": lambda: authenticated_client.post(
            f"/colleagues/{second_owner.pk}/remove/"
        ),
        "inviter demoted": lambda: authenticated_client.post(
            f"/colleagues/{second_owner.pk}/", {"role": "teacher"}
        ),
    }[cause]()
    assert post_join_form(link, "late").status_code == 404


def test_a_workspace_always_keeps_an_owner(owner, make_user):
    second_owner = make_user("deputy", owner.workspace)
    with raises_input_error("own_account"):
        colleagues.deactivate_colleague(owner, owner)
    colleagues.change_role(owner, User.objects.get(pk=second_owner.pk), "teacher")
    with pytest.raises(PermissionDenied):  # the request began before the demotion
        colleagues.change_role(second_owner, owner, "teacher")


def test_removal_revokes_access_and_retains_audit_log_entries(authenticated_client, owner, teacher):
    teacher_client = create_client(teacher)
    owner.workspace.classes.create(name="4B").teachers.add(teacher)
    AuditLogEntry.log_change(teacher, AuditLogEntry.Subject.RETURNS, "Entered a return")
    old_link = authenticated_client.post(f"/colleagues/{teacher.pk}/password/").context["link"]
    authenticated_client.post(f"/colleagues/{teacher.pk}/remove/")
    assert teacher_client.get("/banks/").status_code == 302
    assert Client().get(old_link).status_code == 404
    assert not SchoolClass.objects.get().teachers.exists()
    assert AuditLogEntry.objects.get(subject="returns").user == teacher

    link = authenticated_client.post(f"/colleagues/{teacher.pk}/password/").context["link"]
    assert (
        teacher_client.post("/sign-in/", {"username": "teacher", "password": PASSWORD}).status_code
        == 200
    )
    assert "Choose a new password" in teacher_client.get(link, follow=True).text


def test_workspace_administration_requires_its_owner(owner, teacher, make_user, outsider_client):
    designer = create_client(make_user("designer", owner.workspace, "designer"))
    colleagues.create_invitation(owner, "Maths", "teacher")
    suffixes = ("", "password/", "remove/", "classes/")
    paths = [f"/colleagues/{teacher.pk}/{suffix}" for suffix in suffixes]
    paths.append(f"/invitations/{Invitation.objects.get().pk}/withdraw/")
    paths.append(f"/classes/{owner.workspace.classes.create(name='4B').pk}/teachers/")
    assert {outsider_client.post(path).status_code for path in paths} == {404}
    for client in (designer, create_client(teacher)):
        assert {client.post(p).status_code for p in [*paths, "/colleagues/", "/school/"]} == {403}


def test_teacher_sees_only_assigned_classes(authenticated_client, owner, teacher, make_user):
    assigned, _ = [owner.workspace.classes.create(name=name) for name in ("4A", "4B")]
    foreign = make_user("other").workspace.classes.create(name="Theirs")
    url = f"/colleagues/{teacher.pk}/classes/"
    authenticated_client.post(url, {"ticked": [assigned.pk]})
    for invalid_id in (foreign.pk, 10**30, "\0"):
        assert authenticated_client.post(url, {"ticked": [invalid_id]}).context["form"].errors
    assert list(SchoolClass.filter_visible(teacher)) == [assigned]
    authenticated_client.post(url)
    assert not SchoolClass.filter_visible(teacher)


def test_audit_log_restricts_class_and_account_entries_to_owners(
    authenticated_client, owner, teacher, outsider_client, django_assert_max_num_queries
):
    for subject in AuditLogEntry.Subject:
        AuditLogEntry.log_change(owner, subject, f"<{subject}>")
    AuditLogEntry.log_change(teacher, AuditLogEntry.Subject.RETURNS, "own")

    def get_log_texts(client, **query):
        return {entry.text for entry in client.get("/log/", query).context["page"]}

    assert get_log_texts(create_client(teacher)) == {"<items>", "<calibrations>", "own"}
    assert get_log_texts(outsider_client) == get_log_texts(outsider_client, user=owner.pk) == set()
    assert get_log_texts(authenticated_client, subject="returns") == {"<returns>", "own"}
    assert get_log_texts(authenticated_client, user=teacher.pk) == {"own"}
    with django_assert_max_num_queries(5):
        assert "&lt;accounts&gt;" in authenticated_client.get("/log/").text
