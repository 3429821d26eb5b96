import re
import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection, transaction

from btd_site.core.files import UserFile
from btd_site.core.models import StoredFile
from btd_site.database.backups import ARCHIVE_MEMBER, create_backup, restore_backup
from scoring.analysis.observations import Observation
from scoring.models import Pupil, Sitting
from scoring.services.returns import save_returns
from tests.btd_site.database.contents import hash_tables
from tests.support.errors import raises_input_error
from tests.support.live_server import HttpClient

PRINT_TABLE_HASHES = (
    "from tests.btd_site.database.contents import hash_tables; print(hash_tables())"
)


@pytest.fixture
def backup(transactional_db, owner, authenticated_client, booklet, tmp_path):
    workspace = owner.workspace
    school_class = workspace.classes.create(name="7Б 100% 'x'")
    pupils = [workspace.pupils.create(name=f"Pupil {n} 😀", code=f"00{n}") for n in range(3)]
    school_class.pupils.set(pupils)
    sitting = Sitting.objects.create(school_class=school_class, booklet=booklet)
    save_returns(sitting, {p.pk: Observation(1, 24, 9 + n) for n, p in enumerate(pupils)}, owner)
    StoredFile.store_file(owner, UserFile("every byte", bytes(range(256))))
    contents = create_backup(tmp_path / "backup.zip")
    assert contents == "1 account, 1 bank, 141 items, 1 booklet, 3 pupils, 3 returns"
    return tmp_path / "backup.zip"


def alter_backup(backup, statement):
    """Run `statement` on the database in `backup`, leaving a valid archive."""
    with zipfile.ZipFile(backup) as archive:
        database_path = archive.extract(ARCHIVE_MEMBER, backup.parent)
    with closing(sqlite3.connect(database_path)) as database, database:
        database.execute(statement)
    with zipfile.ZipFile(backup, "w") as archive:
        archive.write(database_path, ARCHIVE_MEMBER)
    return backup


def test_backup_restores_to_a_working_new_site(backup, site):
    assert "3 returns" in site.run_command("restore", backup).stdout
    assert site.run_python(PRINT_TABLE_HASHES) == hash_tables()
    assert site.run_python("print(Session.objects.count())") == "0"
    owner = HttpClient(site.start_server("--no-worker").url)
    site.run_python("u = User.objects.get(); u.set_password('a long password'); u.save()")
    owner.sign_in()
    assert "Autumn sums" in owner.get("/booklets/").text
    assert "/join/" in owner.post("/colleagues/", {"name": "New", "role": "teacher"}).text


def test_every_value_survives_sqlite_to_postgresql_and_back(backup, make_site):
    for site in [make_site(postgresql=is_postgresql) for is_postgresql in (False, True, False)]:
        assert site.run_command("restore", backup).returncode == 0
        assert site.run_python(PRINT_TABLE_HASHES) == hash_tables()
        assert site.run_command("backup", backup, "--replace").returncode == 0


def test_restore_requires_replace_and_backs_up_existing_data(backup, owner):
    original_hashes = hash_tables()
    owner.workspace.pupils.create(name="Newcomer")
    modified_hashes = hash_tables()
    with raises_input_error("data_exists", "--replace"):
        restore_backup(backup, replace=False)
    assert hash_tables() == modified_hashes
    _, saved_path = restore_backup(backup, replace=True)
    assert hash_tables() == original_hashes
    restore_backup(saved_path, replace=True)
    assert hash_tables() == modified_hashes


def test_a_damaged_or_foreign_file_changes_nothing(backup):
    original, before = backup.read_bytes(), hash_tables()
    # Several bytes: with one bit changed, a zip file may still unpack to the very same data.
    flipped = [
        original[:offset]
        + bytes(byte ^ 255 for byte in original[offset : offset + 16])
        + original[offset + 16 :]
        for offset in range(200, len(original) - 200, len(original) // 20)
    ]
    with zipfile.ZipFile(backup, "w") as archive:
        archive.writestr(ARCHIVE_MEMBER, b"not a database" * 100)
    for data in (backup.read_bytes(), b"", b"item,difficulty", original[:-30], *flipped):
        backup.write_bytes(data)
        with raises_input_error("damaged_backup"):
            restore_backup(backup, replace=True)
    assert hash_tables() == before


def test_a_backup_from_a_newer_version_is_refused(backup):
    alter_backup(
        backup, "INSERT INTO django_migrations VALUES (999, 'core', '9999_next', '2099-01-01')"
    )
    with raises_input_error("newer_version"):
        restore_backup(backup, replace=True)


def test_row_rejected_by_postgresql_rolls_back_the_restore(backup):
    if connection.vendor != "postgresql":
        pytest.skip("needs PostgreSQL: run it through .ci/postgres")
    before = hash_tables()
    alter_backup(backup, "UPDATE scoring_pupil SET name = hex(zeroblob(5000))")
    with raises_input_error("incompatible_row", "scoring_pupil"):
        restore_backup(backup, replace=True)
    assert hash_tables() == before


def test_backup_during_writes_is_a_consistent_snapshot(backup, owner):
    stop = threading.Event()

    def insert_rows():
        while not stop.wait(0.002):
            with transaction.atomic():
                owner.workspace.pupils.create(name="Paired")
                StoredFile.store_file(owner, UserFile("Paired", b""))
        connection.close()

    writer = threading.Thread(target=insert_rows)
    writer.start()
    try:
        while Pupil.objects.count() < 10:
            assert writer.is_alive()
        create_backup(backup)
    finally:
        stop.set()
        writer.join()
    restore_backup(backup, replace=True)
    counts = {model.objects.filter(name="Paired").count() for model in (Pupil, StoredFile)}
    assert len(counts) == 1
    assert counts != {0}


def test_backup_command_rejects_existing_file_and_empty_site(site, backup):
    assert "--replace" in site.run_command("backup", backup).stderr
    assert "There is no site" in site.run_command("backup", "new.zip").stderr
    assert not (site.directory / "new.zip").exists()


def test_old_schema_is_backed_up_unchanged_and_migrated_on_restore(backup, make_site):
    old, new = make_site(), make_site()
    old.run_command("restore", backup)
    assert old.run_command("migrate", "sessions", "zero").returncode == 0
    assert old.run_command("backup", backup, "--replace").returncode == 0
    assert new.run_command("restore", backup).returncode == 0
    assert new.run_python("print(Session.objects.count(), Return.objects.count())") == "0 3"


def test_serve_backs_sqlite_up_before_it_migrates_and_only_then(backup, make_site):
    site = make_site(postgresql=False)
    site.run_command("restore", backup)
    site.run_command("migrate", "sessions", "zero")
    saved_path = Path(
        re.search(r"from before is in (.+)", site.start_server("--no-worker").output)[1]
    )
    site.start_server("--no-worker")
    assert list(saved_path.parent.iterdir()) == [saved_path]
    assert "3 returns" in restore_backup(saved_path, replace=True)[0]


def test_corrupt_sqlite_file_is_reported_and_replaced_by_restore(backup, make_site):
    site = make_site(postgresql=False)
    site.data_directory.mkdir()
    (site.data_directory / "btd.sqlite3").write_bytes(b"ruined" * 1000)
    assert site.run_command("serve", "--port", 0).stderr.startswith(
        "btd serve: The database cannot be"
    )
    assert "--replace" in site.run_command("restore", backup).stderr
    assert "3 returns" in site.run_command("restore", backup, "--replace").stdout
    assert (
        next(site.data_directory.glob("backups/damaged-*.sqlite3")).read_bytes() == b"ruined" * 1000
    )
