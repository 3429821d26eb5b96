"""Oversized input is rejected by a real server and worker under memory and CPU limits."""

import html
import io
import re
import resource
import sys
import zipfile
import zlib
from http.client import HTTPConnection
from pathlib import Path
from struct import pack
from urllib.parse import urlsplit

import pytest
import xlsxwriter

from btd_site.core.files import MAX_FILE_BYTES, MAX_UNZIPPED_BYTES, MEGABYTE
from btd_site.core.tables.writing import encode_xlsx
from tests.support.live_server import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps another process")
MAX_MEMORY_BYTES, CPU_SECONDS = 1200 * MEGABYTE, 60  # for each process, over a whole test
SHEET = "xl/worksheets/sheet1.xml"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{0}">{1}</svg>'


def build_workbook(padding, repeats=1):
    """Return a valid workbook whose sheet has `padding`, `repeats` times, after its header."""
    real = zipfile.ZipFile(io.BytesIO(encode_xlsx({"Sheet": [["item", "name", "score"]]})))
    head, tail = real.read(SHEET).split(b"</sheetData>")
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in set(real.namelist()) - {SHEET}:
            archive.writestr(name, real.read(name))
        with archive.open(SHEET, "w") as sheet:
            sheet.writelines([head, *[padding] * repeats, b"</sheetData>", tail])
    return output.getvalue()


def build_shared_string_workbook(text, repeats):
    """Return a workbook in which `repeats` cells refer to the one shared string `text`."""
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet().write_column(0, 0, [text] * repeats)
    return output.getvalue()


def falsify_member_size(archive):
    """Return `archive` with its last member's size set to 1000 in the central directory."""
    offset = archive.rindex(b"PK\x01\x02") + 24
    return archive[:offset] + pack("<I", 1000) + archive[offset + 4 :]


def build_png(side):
    def build_chunk(kind, data):
        return pack(">I", len(data)) + kind + data + pack(">I", zlib.crc32(kind + data))

    header = build_chunk(b"IHDR", pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = build_chunk(b"IDAT", zlib.compress(bytes((side // 8 + 1) * side), 1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + build_chunk(b"IEND", b"")


@pytest.fixture
def owner(site):
    """A signed-in client. The demonstration is loaded as bank 1, design 1 and sitting 1."""
    processes = [site.start_server("--no-worker"), site.start_process("worker")]
    for process in processes:
        resource.prlimit(
            process.wait_until_ready().process.pid,
            resource.RLIMIT_DATA,
            (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES),
        )
        resource.prlimit(process.process.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    owner = processes[0].create_owner_client()
    owner.post("/banks/demonstration/")
    owner.post("/banks/1/designs/")
    yield owner
    assert owner.get("/health/").status == 200
    for process in processes:
        assert process.process.poll() is None, process.output
        assert "Error" not in process.output
        print(re.search("VmHWM.*", Path(f"/proc/{process.process.pid}/status").read_text())[0])


def get_final_text(owner, response):
    """Return the text of the final page, after any job has finished."""
    while response.path.startswith("/jobs/") and "<progress" in response.text:
        response = wait_until(
            lambda path=response.path: (
                "<progress" not in (current := owner.get(path)).text and current
            )
        )
    assert response.status < 500
    return html.unescape(response.text)


def upload_to_all_routes(owner, name, data):
    for path, field in {
        "/banks/import/": "file",
        "/banks/1/calibration/new/": "responses",
        "/classes/1/": "file",
        "/sittings/1/upload/": "file",
        "/api/banks/1/import/": "file",
    }.items():
        yield path, get_final_text(owner, owner.upload_file(path, field, name, data))


def test_oversized_upload_is_rejected(owner):
    for path, text in upload_to_all_routes(owner, "big.csv", bytes(MAX_FILE_BYTES + 1)):
        assert "big.csv is over 100 MB" in text, path
    rows = b"item,name,score\n" + b"".join(b"%d,N%d,1\n" % (n, n) for n in range(2_000_000))
    for path in ("/banks/import/", "/classes/1/", "/sittings/1/upload/"):
        assert re.search(
            "long.csv (is|has) over",
            get_final_text(owner, owner.upload_file(path, "file", "long.csv", rows)),
        )
    connection = HTTPConnection(urlsplit(owner.url).netloc)
    connection.request("POST", "/banks/import/", headers={"Content-Length": 10**11})
    assert connection.getresponse().status == 413  # before a byte of it is sent
    connection.close()
    assert owner.post("/classes/", {"pasted": "x" * 21 * MEGABYTE}).status == 400


def test_decompression_bomb_is_rejected(owner):
    spaces = build_workbook(b" " * MEGABYTE, 3 * MAX_UNZIPPED_BYTES // MEGABYTE)
    far_corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    for data, pattern in [
        (spaces, "unpacks to over 500 MB"),
        (falsify_member_size(spaces), "is not a spreadsheet that can be read|is damaged"),
        (build_workbook(far_corner), "has over .* cells"),
        (build_shared_string_workbook("a" * 30_000, 100_000), "unpacks to far more"),
    ]:
        for path, text in upload_to_all_routes(owner, "small.xlsx", data):
            assert re.search(f"small.xlsx ({pattern})", text), (path, pattern)


def test_oversized_image_is_rejected(owner):
    copies = '<rect id="c0" width="9" height="9"/>' + "".join(
        f'<g id="c{n + 1}">' + f'<use href="#c{n}"/>' * 10 + "</g>" for n in range(9)
    )
    for name, data in {
        "wide.png": build_png(40_000),
        "large.png": build_png(9_000),
        "heavy.png": build_png(8) + bytes(21 * MEGABYTE),
        "copies.svg": SVG.format(9, copies).encode(),
    }.items():
        response = owner.upload_file(
            "/banks/1/pictures/", "image", name, data, description="A shape"
        )
        assert re.search(f"{name}.* (is over|cannot|is not)", get_final_text(owner, response)), (
            response.text
        )


def test_oversized_design_is_rejected(owner):
    for precision in ({"length": 10**6}, {"sem": 0.1}, {"length": 10**6, "segment": 10**5}):
        for path, fields in {"/api/design/": {}, "/api/designs/": {"bank": 1}}.items():
            response = owner.post_json(path, {"mean": 0, "sd": 5, **precision, **fields})
            assert (response.status, "1000" in response.text.replace(",", "")) == (400, True), (
                response.text
            )
    response = owner.post(
        "/designs/1/precision/", {"by": "length", "length": 10**6, "use": "fixed"}
    )
    assert re.search("1,?000 items", get_final_text(owner, response))
