"""Sanitize item images for display and printing."""

import hashlib
import io
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

lazy from PIL import Image, ImageOps

from btd_site.core.exceptions import InputError
from btd_site.core.files import MEGABYTE, UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.xml_parsing import read_xml

MAX_IMAGE_BYTES = 20 * MEGABYTE
MAX_PIXELS = 64_000_000
MAX_SIDE_PIXELS = 2400  # a page's width at 300 dots to the inch
MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}

# Static graphics only: no scripts, animation or embedded HTML.
_SVG_TAGS = re.compile(
    "svg|g|defs|symbol|use|switch|style|title|desc|path|rect|circle|ellipse|line|polyline|polygon"
    "|text|tspan|textPath|image|marker|pattern|clipPath|mask|linearGradient|radialGradient|stop"
    "|filter|fe(?!Image)[A-Z][A-Za-z]+"
)
_EMBEDDED_IMAGE = re.compile(r"data:image/(png;base64,\s*iVBOR|jpe?g;base64,\s*/9j/)[\w+/=\s]*")
_FONT_RULES = re.compile(r"@font-face\s*\{[^{}]{0,1000000}\}|@import\s*url\([^()]*\)\s*;")
# A CSS escape (backslash) could encode any of the other patterns.
_EXTERNAL_REFERENCE = re.compile(r"""\\|@import|(image-set|image|src)\(|url\((?!\s*["']?#)""", re.I)


@dataclass(frozen=True)
class SanitizedImage:
    name: str  # a content hash, so that duplicates are stored once
    media_type: str
    data: bytes


def sanitize_image(file: UserFile) -> SanitizedImage:
    """Return PNG, JPEG or SVG, by content and not by file name. Idempotent."""
    if len(file.data) > MAX_IMAGE_BYTES:
        raise _build_size_error(file)
    extension, data = ("svg", _sanitize_svg(file)) if file.is_xml else _sanitize_raster(file)
    name = f"{hashlib.sha256(data).hexdigest()[:16]}.{extension}"
    return SanitizedImage(name, MEDIA_TYPES[extension], data)


def get_media_type(name: str) -> str:
    return MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream")


def _build_size_error(file: UserFile) -> InputError:
    message = _("{name} is over {size} MB or {pixels} megapixels. Make the picture smaller.")
    size, pixels = MAX_IMAGE_BYTES // MEGABYTE, MAX_PIXELS // 1_000_000
    message = message.format(name=file.name, size=size, pixels=pixels)
    return InputError(message, code="image_too_large")


def _build_format_error(file: UserFile) -> InputError:
    message = _("{name} is not a picture that can be read. Save it as PNG, JPEG or SVG.")
    return InputError(message.format(name=file.name), code="invalid_image")


def _sanitize_raster(file: UserFile) -> tuple[str, bytes]:
    formats = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
    try:
        Image.open(io.BytesIO(file.data), formats=formats).verify()
        source = Image.open(io.BytesIO(file.data), formats=formats)
        if source.width * source.height > MAX_PIXELS:
            raise _build_size_error(file)
        source.load()
        extension = "jpg" if source.format in ("JPEG", "MPO") else "png"
        # EXIF and XMP can hold a location and an orientation.
        has_metadata = bool(source.getexif()) or "xmp" in source.info
        is_supported = source.format in ("PNG", "JPEG") and source.mode != "CMYK"
        if is_supported and not has_metadata and max(source.size) <= MAX_SIDE_PIXELS:
            return extension, file.data
        image = ImageOps.exif_transpose(source).convert("RGB" if extension == "jpg" else "RGBA")
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise _build_size_error(file) from None
    except OSError, ValueError, SyntaxError, IndexError:
        raise _build_format_error(file) from None
    image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    image.info.clear()
    output = io.BytesIO()
    image.save(output, "JPEG" if extension == "jpg" else "PNG", quality=90)
    return extension, output.getvalue()


def _sanitize_svg(file: UserFile) -> bytes:
    root = read_xml(file)
    if root.tag != "svg":
        raise _build_format_error(file)
    try:
        sanitized = _sanitize_element(root)
    except ValueError:
        message = _("{name} refers to another file or a URL. Embed that, or save it as PNG.")
        raise InputError(message.format(name=file.name), code="external_reference") from None
    sanitized.set("xmlns", "http://www.w3.org/2000/svg")
    return tostring(sanitized, encoding="unicode").encode()


def _sanitize_element(element: Element, in_text: bool = False) -> Element:
    """Return a copy without active content. Raise ValueError for an external reference."""
    is_link = element.tag == "a"
    sanitized = Element(("tspan" if in_text else "g") if is_link else element.tag)
    for name, value in element.items():
        if name.rpartition("}")[2] == "href":
            if is_link:
                continue
            is_embedded = element.tag == "image" and _EMBEDDED_IMAGE.fullmatch(value)
            if not is_embedded and (element.tag == "image" or not value.startswith("#")):
                raise ValueError(value)
            sanitized.set("href", value)
        elif name == "{http://www.w3.org/XML/1998/namespace}space":
            sanitized.set(name, value)
        elif "}" not in name and not name.lower().startswith(("on", "data-", "aria-")):
            sanitized.set(name, _validate_style(value))
    if element.tag == "style":
        sanitized.text = _validate_style(_FONT_RULES.sub("", "".join(element.itertext())))
        return sanitized
    sanitized.text = element.text
    for child in element:
        if child.tag == "a" or _SVG_TAGS.fullmatch(child.tag):
            sanitized.append(_sanitize_element(child, in_text or element.tag == "text"))
            sanitized[-1].tail = child.tail
    return sanitized


def _validate_style(style: str) -> str:
    if _EXTERNAL_REFERENCE.search(style):
        raise ValueError(style)
    return style
