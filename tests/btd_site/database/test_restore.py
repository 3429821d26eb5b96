import pytest
from django.test import Client

from btd_site.api.models import Token
from btd_site.core.models import Invitation
from btd_site.core.services.accounts import build_password_path
from btd_site.core.services.colleagues import create_invitation
from btd_site.database.backups import create_backup, restore_backup

pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.zip"


def get_api_status(secret):
    return Client().get("/api/banks/", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_restore_keeps_only_tokens_that_are_still_valid(owner, backup_path):
    revoked, valid = Token.issue_secret(owner, "revoked"), Token.issue_secret(owner, "valid")
    create_backup(backup_path)
    Token.objects.filter(name="revoked").delete()
    restore_backup(backup_path, replace=True)
    assert (get_api_status(revoked), get_api_status(valid)) == (401, 200)


def test_restore_to_an_empty_site_keeps_no_token(owner, backup_path, site):
    Token.issue_secret(owner, "unknown")
    create_backup(backup_path)
    assert "API token" in site.run_command("restore", backup_path).stdout
    assert site.run_python("print(User.objects.count(), Token.objects.count())") == "1 0"


def test_restore_revokes_invitations_and_sessions(owner, authenticated_client, backup_path):
    create_invitation(owner, "Colleague", "teacher")
    create_backup(backup_path)
    restore_backup(backup_path, replace=True)
    assert not Invitation.objects.exists()
    assert authenticated_client.get("/banks/").status_code == 302


def test_restore_does_not_revive_a_used_password_link(owner, backup_path):
    create_backup(backup_path)
    for _restore_number in range(2):
        owner.refresh_from_db()
        link = build_password_path(owner)
        assert Client().get(link, follow=True).status_code == 200
        owner.set_password("a different password")
        owner.save()
        restore_backup(backup_path, replace=True)
        assert Client().get(link, follow=True).status_code == 404
