"""Data stored by each released version opens without loss. snapshot.py creates the data."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank
from itembank.services.imports import import_items
from tests.released.contents import dump_items

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/contents.json"))
pytestmark = pytest.mark.parametrize("release", VERSIONS, ids=lambda directory: directory.name)

PRINT_CONTENTS = """
import json
from tests.released.contents import dump_contents, recompute_measures
print(json.dumps([dump_contents(), recompute_measures()]))
"""


def assert_contents_unchanged(site, release):
    expected = json.loads((release / "contents.json").read_text())
    actual, recomputed = json.loads(site.run_python(PRINT_CONTENTS))
    assert actual["measures"]
    assert actual == {name: expected[name] for name in actual}
    # Far below the last displayed digit, and above the difference between root finders.
    assert np.array(recomputed) == approx(np.array(expected["measures"]), abs=1e-4)


def test_a_database_is_migrated_with_every_measure_unchanged(make_site, release):
    site = make_site(postgresql=False)
    site.data_directory.mkdir()
    (site.data_directory / "btd.sqlite3").write_bytes(
        lzma.decompress((release / "btd.sqlite3.xz").read_bytes())
    )
    site.start_server("--no-worker").kill_group()
    assert_contents_unchanged(site, release)


def test_a_backup_is_restored_with_every_measure_unchanged(site, release):
    restored = site.run_command("restore", release / "backup.zip")
    assert restored.returncode == 0, restored.stderr
    assert_contents_unchanged(site, release)


def test_a_bank_file_is_imported_without_loss(owner, release):
    expected = json.loads((release / "contents.json").read_text())
    bank = owner.workspace.banks.create(name="Handed over")
    import_items(owner, bank, read_bank(UserFile.from_path(release / "bank.btdbank")), "bank")
    assert dump_items(bank) == expected["items"][str(expected["bank"])]
    assert bank.images.count() == 1
