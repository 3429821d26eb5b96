import copy
import io
import json
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.images import sanitize_image
from itembank.formats.registry import read_bank
from itembank.irt.scale import Unit
from itembank.models import Bank
from itembank.records import ItemRecord, Provenance
from itembank.services.exports import export_bank
from itembank.services.imports import import_items
from itembank.services.item_store import load_records, store_images, store_records
from tests.support.errors import raises_input_error

IMAGE = sanitize_image(UserFile("dot.svg", b'<svg viewBox="0 0 2 2"><circle r="1"/></svg>'))


@pytest.fixture
def source_bank(owner):
    """Its image is only in an earlier version, and its items use two calibrations."""
    bank = owner.workspace.banks.create(name="Kept", description="Old", unit="logit", origin=5)
    store_images(bank, {IMAGE.name: IMAGE.data})
    first = ItemRecord("a", text=f"![A dot]({IMAGE.name})", difficulty=0.1, enemies=("b",))
    guess = ItemRecord("b", text="Two?", difficulty=1 / 3, provenance=Provenance.GUESSED)
    store_records(bank, [first, guess, ItemRecord("c", tags=("é",))], owner, "First")
    second = replace(first, text="One?", standard_error=0.2, provenance=Provenance.CALIBRATED)
    store_records(bank, [second], owner, "Spring")
    return bank


def export_archive(bank):
    return export_bank(bank, "bank", Unit.BRYTE)[0]


def replace_index(file, index, **members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {"bank.json": json.dumps(index), **members}.items():
            archive.writestr(name, data)
    return replace(file, data=buffer.getvalue())


def read_index(file):
    return json.loads(file.open_archive().read("bank.json"))


def test_round_trip_preserves_versions_images_calibrations_and_settings(source_bank, make_user):
    colleague, file = make_user("colleague"), export_archive(source_bank)
    new = Bank(workspace=colleague.workspace, name="Kept")
    bank = import_items(colleague, new, read_bank(file), file.name).bank
    assert load_records(bank.items.order_by("pk")) == load_records(source_bank.items.order_by("pk"))
    item = bank.items.get(code="a")
    assert (item.version, item.parameters.calibration.note) == (2, "Spring")
    assert IMAGE.name in item.versions.get(number=1).text
    assert item.parameter_history.count() == 2
    assert (bank.unit, bank.origin, bytes(bank.images.get().data)) == ("logit", 5, IMAGE.data)
    assert read_index(export_archive(bank)) == read_index(file)
    assert "owner" not in json.dumps(read_index(file))


def test_import_into_nonempty_bank_omits_history_and_reports_it(source_bank, bank, owner):
    result = import_items(owner, bank, read_bank(export_archive(source_bank)), "kept.btdbank")
    assert (result.counts.added, bank.items.get(code="a").version, bank.origin) == (3, 1, 0)
    assert "Earlier versions" in result.merge_result.omissions[0]


def test_convert_keeps_the_history_or_lists_it(source_bank, btd, tmp_path):
    source, target = tmp_path / "in.btdbank", tmp_path / "out.btdbank"
    source.write_bytes(export_archive(source_bank).data)
    assert btd("convert", source, target).out == ""
    assert read_index(UserFile.from_path(target)) == read_index(UserFile.from_path(source))
    assert "Earlier versions" in btd("convert", source, tmp_path / "out.csv").out


def test_convert_can_join_difficulties_to_a_bank_file(source_bank, btd, tmp_path):
    source, target, new = (tmp_path / name for name in ("in.btdbank", "out.btdbank", "new.csv"))
    source.write_bytes(export_archive(source_bank).data)
    new.write_text("item,difficulty_logits\nc,2\n")
    assert "Earlier versions" in btd("convert", source, target, "--difficulties", new).out
    assert read_bank(UserFile.from_path(target)).items[2].difficulty == 2


def test_newer_format_version_is_rejected(source_bank):
    file = export_archive(source_bank)
    with raises_input_error("newer_file_version"):
        read_bank(replace_index(file, read_index(file) | {"version": 2}))


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ((), "rubrik"),
        (("items", 0), "rubrik"),
        (("items", 0), "created"),
        (("bank",), "rubrik"),
        (("bank", "versions", 0), "rubrik"),
        (("bank", "versions", 0), "topic"),
        (("bank", "calibrations", 0), "rubrik"),
        (("bank", "calibrations", 0, "parameters", 0), "rubrik"),
        (("bank", "calibrations", 0, "parameters", 0), "text"),
        (("bank", "in_use"), "rubrik"),
    ],
)
def test_unknown_key_is_rejected_at_every_level(source_bank, path, key):
    file = export_archive(source_bank)
    index = read_index(file)
    reduce(getitem, path, index)[key] = "x"
    with raises_input_error("unknown_key", f"'{key}'"):
        read_bank(replace_index(file, index))


def test_archive_images_are_sanitized(source_bank):
    file = export_archive(source_bank)
    images = {"images/a.svg": "<svg><script>x</script></svg>", "images/b.png": "<svg/>"}
    contents = read_bank(replace_index(file, read_index(file), **images))
    assert list(contents.images) == ["a.svg"]
    assert (b"script" in contents.images["a.svg"], "b.png" in contents.warnings[0]) == (False, True)


def iter_json_slots(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from iter_json_slots(tree[key])


def test_corrupt_value_raises_input_error_or_imports_consistently(source_bank, owner):
    file, rng = export_archive(source_bank), random.Random(1)
    valid_index = read_index(file)
    invalid_values = [
        None,
        True,
        -1,
        7,
        10**400,
        float("nan"),
        "",
        "b",
        "\0",
        "\ud800",
        [],
        [[]],
        {},
    ]
    for position in range(len(list(iter_json_slots(valid_index)))):
        for value in rng.sample(invalid_values, 5):
            index = copy.deepcopy(valid_index)
            container, key = list(iter_json_slots(index))[position]
            container[key] = value
            with suppress(InputError):
                new = Bank(workspace=owner.workspace, name="Copy")
                result = import_items(owner, new, read_bank(replace_index(file, index)), "")
                assert load_records(new.items.order_by("pk")) == [
                    n for _, n in result.merge_result.pairs
                ]
