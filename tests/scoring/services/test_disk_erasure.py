"""After an erasure, no file in the data directory holds the pupil's name or essays."""

import lzma
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from django.urls import reverse

from btd_site.core.models import Job
from btd_site.database.backups import ARCHIVE_MEMBER, create_backup
from scoring.analysis.observations import Observation
from scoring.models import Pupil
from scoring.services.returns import save_return
from tests.support.live_server import ROOT

NAME, ESSAY = "Findable Name", "An essay about my family"
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def pupil(sitting, owner):
    Pupil.objects.filter(code="03").update(name=NAME, code="")
    pupil = Pupil.objects.get(name=NAME)
    save_return(
        sitting, pupil, Observation.from_item_scores(5, [1, 0], answers=[ESSAY, "8"]), owner
    )
    return pupil


@pytest.fixture
def backup_path(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "before-restore.zip"


@pytest.fixture
def database_path():
    if connection.vendor != "sqlite":
        pytest.skip("needs SQLite")
    return Path(connection.settings_dict["NAME"])


def erase_pupil(client, pupil):
    return client.post(reverse("pupil-erase", args=[pupil.pk]), follow=True)


def read_file(path):
    if path.suffix != ".zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return archive.read(ARCHIVE_MEMBER)


def find_texts(paths, texts=(NAME, ESSAY)):
    contents = [read_file(path) for path in paths if path.is_file()]
    return {text for text in texts if any(text.encode() in data for data in contents)}


def list_database_files(path):
    return list(path.parent.glob(f"{path.name}*"))


def query_backup(path, statement):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(read_file(path))
        return [row[0] for row in database.execute(statement)]


def test_erasure_purges_database_and_wal(database_path, authenticated_client, pupil):
    assert find_texts(list_database_files(database_path)) == {NAME, ESSAY}
    erase_pupil(authenticated_client, pupil)
    assert find_texts(list_database_files(database_path)) == set()


def test_a_job_finishes_the_purge_if_a_reader_blocks_it(
    database_path, authenticated_client, pupil, run_jobs, monkeypatch
):
    monkeypatch.setattr("btd_site.database.checkpoints.CHECKPOINT_TIMEOUT_SECONDS", 0.01)
    with closing(sqlite3.connect(database_path, autocommit=False)) as reader:
        reader.execute("SELECT * FROM scoring_pupil").fetchall()
        erase_pupil(authenticated_client, pupil)
    run_jobs()
    assert Job.objects.get().state == "done"
    assert find_texts(list_database_files(database_path)) == set()


@pytest.mark.parametrize("changes", [{}, {"name": "Wholly Renamed"}], ids=["same", "renamed"])
def test_erasure_removes_only_the_pupil_from_backups(
    authenticated_client, pupil, backup_path, changes
):
    create_backup(backup_path)
    assert find_texts([backup_path]) == {NAME, ESSAY}
    Pupil.objects.filter(pk=pupil.pk).update(**changes)
    erase_pupil(authenticated_client, pupil)
    assert find_texts([backup_path]) == set()
    assert query_backup(backup_path, "SELECT COUNT(*) FROM scoring_pupil") == [11]
    assert query_backup(backup_path, "SELECT COUNT(*) FROM scoring_return") == [9]
    assert query_backup(backup_path, "PRAGMA foreign_key_check") == []


def test_a_backup_keeps_a_namesake_and_a_pupil_whose_pk_was_reused(
    authenticated_client, owner, backup_path
):
    pupils = owner.workspace.pupils
    namesake, other, original = (pupils.create(name=name) for name in (NAME, "Bo Other", NAME))
    create_backup(backup_path)
    pupils.filter(pk__in=[other.pk, original.pk]).delete()  # as a restore of older data does
    erase_pupil(authenticated_client, pupils.create(pk=other.pk, name=NAME))
    remaining = query_backup(backup_path, "SELECT id FROM scoring_pupil ORDER BY id")
    assert remaining == [namesake.pk, other.pk]


def test_a_damaged_file_is_named_and_left_unchanged(authenticated_client, pupil, backup_path):
    damaged = backup_path.with_name("damaged-2026.sqlite3")
    damaged.write_bytes(b"not a backup")
    assert damaged.name in erase_pupil(authenticated_client, pupil).text
    assert damaged.read_bytes() == b"not a backup"
    assert not Pupil.objects.filter(pk=pupil.pk).exists()


def test_a_failed_rewrite_keeps_the_pupil_for_a_retry(
    authenticated_client, pupil, backup_path, monkeypatch
):
    def fail_copy(*_arguments):
        raise OSError("No space left on device")

    create_backup(backup_path)
    monkeypatch.setattr(zipfile.ZipFile, "write", fail_copy)
    assert "No space left on device" in erase_pupil(authenticated_client, pupil).text
    assert find_texts([backup_path]) == {NAME, ESSAY}
    assert Pupil.objects.filter(pk=pupil.pk).exists()


def test_erasure_purges_every_file_of_an_upgraded_site(make_site):
    site, released = make_site(postgresql=False), ROOT / "tests/released/0.1.0"
    (site.data_directory / "backups").mkdir(parents=True)
    database = lzma.decompress((released / "btd.sqlite3.xz").read_bytes())
    (site.data_directory / "btd.sqlite3").write_bytes(database)
    backup = Path(shutil.copy(released / "backup.zip", site.data_directory / "backups"))
    migrations = query_backup(backup, "SELECT name FROM django_migrations")
    site.start_server("--no-worker")
    texts = ["KeptTaughtpupil0", "KeptTaughtessay"]
    assert find_texts([backup], texts) == set(texts)
    site.run_python("""
from scoring.services.privacy import erase_pupil
for pupil in Pupil.objects.filter(name__regex="Taughtpupil[05]"):
    assert erase_pupil(User.objects.get(role="owner"), pupil) == []
""")
    assert find_texts(site.data_directory.rglob("*"), texts) == set()
    assert query_backup(backup, "SELECT name FROM django_migrations") == migrations
    assert make_site(postgresql=False).run_command("restore", backup).returncode == 0
