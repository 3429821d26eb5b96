import io

import pytest
from PIL import Image

from btd_site.core import images
from btd_site.core.files import UserFile
from btd_site.core.images import sanitize_image
from tests.support.errors import raises_input_error


def build_raster(image_format, size=(8, 4), **options):
    output = io.BytesIO()
    Image.new("RGB", size, "red").save(output, image_format, **options)
    return output.getvalue()


def build_svg(body, attributes=""):
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="0 0 9 9" {attributes}>{body}</svg>'
    ).encode()


def sanitize_bytes(data):
    return sanitize_image(UserFile("picture.png", data))


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        (build_raster("PNG"), "image/png"),
        (build_raster("JPEG"), "image/jpeg"),
        (build_raster("GIF"), "image/png"),
        (build_raster("WEBP"), "image/png"),
        (build_raster("JPEG", (3000, 10)), "image/jpeg"),
        (build_svg('<text xml:space="preserve">a &lt; <a href="x">b</a></text>'), "image/svg+xml"),
    ],
    ids=["png", "jpeg", "gif", "webp", "wide", "svg"],
)
def test_media_type_follows_content_and_sanitizing_is_idempotent(data, media_type):
    image = sanitize_bytes(data)
    assert image.media_type == images.get_media_type(image.name) == media_type
    assert sanitize_bytes(image.data) == image


def test_jpeg_is_rotated_downscaled_and_stripped_of_exif():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Camera"})
    image = Image.open(io.BytesIO(sanitize_bytes(build_raster("JPEG", (4800, 20), exif=exif)).data))
    assert (image.size, dict(image.getexif())) == ((10, 2400), {})


def test_svg_retains_shapes_and_loses_active_content():
    drawing = '<use xlink:href="#dot" /><circle id="dot" r="2" fill="url(#shade)" />'
    active = (
        "<script>run()</script><foreignObject><p>run()</p></foreignObject>"
        '<set attributeName="href" to="run()"/><a href="javascript:run()" onclick="run()"/>'
        "<style>@font-face{src:url(run.woff)} circle{stroke:red}</style>"
    )
    data = sanitize_bytes(build_svg(drawing + active, 'onload="run()"')).data.decode()
    assert "run" not in data
    assert drawing.replace("xlink:", "") in data
    assert "circle{stroke:red}" in data


@pytest.mark.parametrize(
    "body",
    [
        '<image href="other.png"/>',
        '<image href="#other"/>',
        '<image xlink:href="data:image/svg+xml;base64,AAAA"/>',
        '<use href="other.svg#dot"/>',
        '<rect fill="URL( other.svg#shade)"/>',
        r'<rect style="fill:u\72l(other.svg)"/>',
        '<style>@import "other.css";</style>',
        "<style>rect{fill:ur<g/>l(other.svg)}</style>",
    ],
)
def test_svg_with_external_reference_is_rejected(body):
    with raises_input_error("external_reference"):
        sanitize_bytes(build_svg(body))


@pytest.mark.parametrize(
    ("data", "code", "value"),
    [
        (b"", "invalid_image", "picture.png"),
        (b"<html/>", "invalid_image", "picture.png"),
        (build_raster("PNG")[:-20], "invalid_image", "picture.png"),
        (b'<!DOCTYPE svg [<!ENTITY a "b">]><svg>&a;</svg>', "xml_entities", "picture.png"),
        (build_svg("<g>" * 200 + "</g>" * 200), "xml_too_large", 100),
    ],
    ids=["empty", "html", "cut short", "entities", "deep"],
)
def test_invalid_image_is_rejected(data, code, value):
    with raises_input_error(code, value):
        sanitize_bytes(data)


@pytest.mark.parametrize("limit", ["MAX_PIXELS", "MAX_IMAGE_BYTES"])
def test_oversized_image_is_rejected(monkeypatch, limit):
    monkeypatch.setattr(images, limit, 10)
    with raises_input_error("image_too_large"):
        sanitize_bytes(build_raster("PNG"))
