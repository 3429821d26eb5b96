"""Read and write the native bank format: a zip of bank.json and the images."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from btd_site.core.exceptions import InputError
from btd_site.core.files import MAX_FILE_BYTES, UserFile, read_zip_member
from btd_site.core.i18n import gettext as _
from btd_site.core.images import sanitize_image
from itembank import records
from itembank.formats import item_json
from itembank.formats.item_json import parse_item, serialize_item, validate_keys, validate_text
from itembank.irt.scale import MAX_ORIGIN, Scale, Unit
from itembank.records import BankContents, BankExport, ItemRecord, Provenance

FORMAT = "best-test-design-bank"
FORMAT_VERSION = 1
INDEX_FILE_NAME = "bank.json"
MAX_DESCRIPTION_LENGTH = 2000
_IMAGE_PATH = re.compile(r"images/([\w-]{1,90}\.(png|jpg|svg))", re.ASCII)
_INDEX_KEYS = {"format", "version", "items", "bank"}
_SETTING_KEYS = {"name", "description", "model", "unit", "origin"}
_BANK_KEYS = {*_SETTING_KEYS, "versions", "calibrations", "in_use"}
_VERSION_KEYS = {"created", "code", *(item_json.JSON_KEYS[name] for name in records.CONTENT_FIELDS)}
_CALIBRATION_KEYS = {"created", "provenance", "note", "parameters"}
_PARAMETER_KEYS = {"code", *(item_json.JSON_KEYS[name] for name in records.CALIBRATION_FIELDS)}


@dataclass(frozen=True)
class VersionRecord:
    created: datetime
    content: ItemRecord


@dataclass(frozen=True)
class CalibrationRecord:
    created: datetime
    provenance: Provenance
    note: str
    parameters: Sequence[ItemRecord]  # only `code` and the parameters are used


@dataclass(frozen=True, kw_only=True)
class BankWithHistory(BankContents):
    name: str
    description: str
    model: str
    scale: Scale
    versions: Mapping[str, Sequence[VersionRecord]]  # by code, oldest first; the last is current
    calibrations: Sequence[CalibrationRecord]
    in_use: Mapping[str, int]  # by code: the index in `calibrations` of its parameters


def strip_history(bank: BankContents) -> BankContents:
    if not isinstance(bank, BankWithHistory):
        return bank
    note = _("Earlier versions and calibrations, and the bank's settings.")
    return BankContents(bank.items, bank.images, (*bank.warnings, note), bank.provided_fields)


def write_bank_file(bank: BankContents) -> BankExport:
    index: dict[str, object] = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "items": [serialize_item(item) for item in bank.items],
    }
    if isinstance(bank, BankWithHistory):
        index["bank"] = _serialize_history(bank)
    # UserFile enforces the size limit, so that every export can be imported again.
    index_file = UserFile(INDEX_FILE_NAME, json.dumps(index, ensure_ascii=False).encode())
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(index_file.name, index_file.data)
        for name, data in bank.images.items():
            archive.writestr(f"images/{name}", data)
    return BankExport(output.getvalue())


def _serialize_history(bank: BankWithHistory) -> dict[str, object]:
    return {
        "name": bank.name,
        "description": bank.description,
        "model": bank.model,
        "unit": bank.scale.unit,
        "origin": bank.scale.origin,
        "versions": [
            {"created": version.created.isoformat(), **serialize_item(version.content)}
            for versions in bank.versions.values()
            for version in versions
        ],
        "calibrations": [
            {
                "created": calibration.created.isoformat(),
                "provenance": calibration.provenance,
                "note": calibration.note,
                "parameters": [serialize_item(row) for row in calibration.parameters],
            }
            for calibration in bank.calibrations
        ],
        "in_use": bank.in_use,
    }


def read_bank_file(file: UserFile) -> BankContents:
    archive = file.open_archive()
    data = UserFile(file.name, read_zip_member(archive, INDEX_FILE_NAME, MAX_FILE_BYTES + 1)).data
    try:
        index = json.loads(data)
        _require_valid(index["format"] == FORMAT, "format")
        if index["version"] > FORMAT_VERSION:
            message = _("{name} comes from a newer Best Test Design. Upgrade this one to read it.")
            raise InputError(message.format(name=file.name), code="newer_file_version")
        validate_keys(index, _INDEX_KEYS)
        records.validate_item_count(len(index["items"]), file.name)
        items = tuple(map(parse_item, index["items"]))
        _require_valid(len({item.code for item in items}) == len(items) > 0, "items")
        bank = _parse_history(index["bank"], items) if "bank" in index else BankContents(items)
    except item_json.UnknownKeyError as error:
        message = _(
            "{name} has the unknown key {key}, whose data would be lost. Correct the key, or ask "
            "for the file to be exported again."
        ).format(name=file.name, key=ascii(str(error)[:100]))
        raise InputError(message, code="unknown_key") from None
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        message = _("{name} is damaged ({cause}). Ask for it to be exported again.")
        raise InputError(
            message.format(name=file.name, cause=ascii(error)[:150]), code="damaged_file"
        ) from None
    warnings: list[str] = []
    images = dict(_read_images(archive, warnings))
    return replace(bank, images=images, warnings=(*warnings,), provided_fields=records.ALL_FIELDS)


def _require_valid(is_valid: bool, field_name: str) -> None:
    if not is_valid:
        raise ValueError(field_name)


def _parse_timestamp(text: str) -> datetime:
    timestamp = datetime.fromisoformat(text)
    _require_valid(timestamp.tzinfo is not None and 1970 < timestamp.year < 9000, "created")
    return timestamp.astimezone(UTC)


def _parse_history(stored: Any, items: tuple[ItemRecord, ...]) -> BankWithHistory:
    validate_keys(stored, _BANK_KEYS)
    versions: dict[str, list[VersionRecord]] = {item.code: [] for item in items}
    for version in stored["versions"]:
        content = parse_item(version, _VERSION_KEYS)
        versions[content.code].append(VersionRecord(_parse_timestamp(version["created"]), content))
    calibrations = [
        CalibrationRecord(
            _parse_timestamp(entry["created"]),
            Provenance(entry["provenance"]),
            validate_text(entry["note"]),
            [parse_item(row, _PARAMETER_KEYS) for row in entry["parameters"]],
        )
        for entry in (validate_keys(raw, _CALIBRATION_KEYS) for raw in stored["calibrations"])
    ]
    rows = {}
    for index, calibration in enumerate(calibrations):
        for row in calibration.parameters:
            _require_valid(row.code in versions and row.difficulty is not None, "parameters")
            _require_valid(row.provenance is calibration.provenance, "provenance")
            rows[index, row.code] = row
    # The preview shows the items, so the history must end in exactly those values.
    codes = [item.code for item in items if item.difficulty is not None]
    in_use = {code: stored["in_use"][code] for code in codes}
    validate_keys(stored["in_use"], in_use)
    for item in items:
        latest = versions[item.code][-1].content
        _require_valid(not item.has_differences(latest, records.CONTENT_FIELDS), "versions")
        if item.code in in_use:
            row = rows[in_use[item.code], item.code]
            _require_valid(not item.has_differences(row, records.CALIBRATION_FIELDS), "in_use")
    _require_valid(abs(stored["origin"]) <= MAX_ORIGIN, "origin")
    return BankWithHistory(
        items,
        name=validate_text(stored["name"]),
        description=validate_text(stored["description"])[:MAX_DESCRIPTION_LENGTH],
        model=validate_text(stored["model"]),
        scale=Scale(Unit(stored["unit"]), float(stored["origin"])),
        versions=versions,
        calibrations=calibrations,
        in_use=in_use,
    )


def _read_images(archive: zipfile.ZipFile, warnings: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in archive.namelist():
        if match := _IMAGE_PATH.fullmatch(path):
            try:
                image = sanitize_image(UserFile(match[1], read_zip_member(archive, path)))
            except InputError as error:
                warnings.append(str(error))
                continue
            if image.name.endswith(match[2]):
                yield match[1], image.data
            else:
                message = _("The image format of {name} does not match its extension.")
                warnings.append(message.format(name=match[1]))
