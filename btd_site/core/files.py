"""A user's input file, and the size limits for every reader."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Self

lazy import chardet  # loading its models would be a quarter of a short command's time

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 100 * MEGABYTE
MAX_UNZIPPED_BYTES = 500 * MEGABYTE
# Without this restriction, chardet reads "12 ÷ 4" in cp1252 as Greek.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_XML_START = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
# What zipfile raises for damage, a password or an unknown compression.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def _validate_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        message = _("{name} is over {limit} MB. Split it into smaller files.")
        limit = MAX_FILE_BYTES // MEGABYTE
        raise InputError(message.format(name=name, limit=limit), code="file_too_large")


@dataclass(frozen=True)
class UserFile:
    name: str
    data: bytes

    def __post_init__(self) -> None:
        _validate_size(self.name, len(self.data))

    @classmethod
    def from_upload(cls, name: str, size: int, source: IO[bytes]) -> Self:
        """Check `size` before reading: a form retains its errors, whose tracebacks retain data."""
        _validate_size(name, size)
        return cls(name, source.read())

    @classmethod
    def from_path(cls, path: str) -> Self:
        with Path(path).open("rb") as source:
            return cls(Path(path).name, source.read(MAX_FILE_BYTES + 1))

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def is_zip(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")

    @property
    def is_xml(self) -> bool:
        return bool(_XML_START.match(self.data))

    def decode_text(self) -> str:
        for encoding in self._iter_encodings():
            with suppress(UnicodeDecodeError):
                if "\0" not in (text := self.data.decode(encoding)):
                    return text
        message = _("{name} is not text that can be read. Save it as UTF-8.")
        raise InputError(message.format(name=self.name), code="invalid_encoding")

    def decode_lines(self) -> list[str]:
        """Split at CR and LF only, as an editor does. 0x1A is DOS's end-of-file mark."""
        return re.split(r"\r\n?|\n", self.decode_text().rstrip("\x1a"))

    def _iter_encodings(self) -> Iterator[str]:
        yield "utf-8-sig"
        detection = chardet.detect(self.data, include_encodings=ENCODINGS, max_bytes=MAX_FILE_BYTES)
        yield detection["encoding"] or "utf-8"

    def open_archive(self) -> zipfile.ZipFile:
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.data))
        except ZIP_ERRORS:
            raise build_damaged_error(self.name) from None
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            message = _("{name} unpacks to over {limit} MB. Split it into smaller files.")
            limit = MAX_UNZIPPED_BYTES // MEGABYTE
            raise InputError(message.format(name=self.name, limit=limit), code="file_too_large")
        return archive


def read_zip_member(
    archive: zipfile.ZipFile, name: str, max_bytes: int = MAX_FILE_BYTES + 1
) -> bytes:
    """Read at most the declared size, so that a false one cannot exhaust memory."""
    try:
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise build_damaged_error(name)
        with archive.open(name) as member:
            return member.read(min(max_bytes, archive.getinfo(name).file_size + 1))
    except (KeyError, *ZIP_ERRORS):
        raise build_damaged_error(name) from None


def build_damaged_error(name: str) -> InputError:
    message = _("{name} is damaged or has a password. Save or download it again.")
    return InputError(message.format(name=name), code="damaged_file")
