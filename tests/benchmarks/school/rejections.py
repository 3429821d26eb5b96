"""The time taken to reject an upload that exceeds a limit."""

import io
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from itembank.formats.registry import write_bank
from itembank.records import BankContents, ItemRecord, Kind
from tests.benchmarks.measuring import time_call
from tests.benchmarks.rows import BenchmarkCheck, BenchmarkRow
from tests.benchmarks.school.database import SMALL, call_in_school, run_jobs


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, parts in members.items():
            with archive.open(name, "w") as member:
                member.writelines(parts)
    return buffer.getvalue()


def build_oversized_image_quiz():
    image = io.BytesIO()
    Image.new("1", (12_000, 12_000)).save(image, "PNG")
    item = ItemRecord("a", Kind.MARKED, "Describe ![this](a.png)")
    return write_bank(BankContents((item,), {"a.png": image.getvalue()}), "moodle", None).data


OVERSIZED_FILES = {
    "bomb.xlsx": (lambda: build_zip({"xl/workbook.xml": [b" " * 10**6] * 501}), "unpacks to over"),
    "nested.xml": (lambda: b"<quiz>" + b"<a>" * 10**6, "nested over"),
    "nested.btdbank": (lambda: build_zip({"bank.json": [b"[" * 10**6]}), "is damaged"),
    "rows.csv": (lambda: b"item,text\n" + b"a,b\n" * 3_000_000, "over 100,000"),
    "rows.gift": (lambda: b"One? {=1}\n\n" * 200_000, "over 100,000"),
    "rows.txt": (lambda: b"One?\nA. x\nB. y\nANSWER: A\n\n" * 200_000, "over 100,000"),
    "rows.xml": (
        lambda: b"<quiz>" + b'<question type="essay"/>' * 200_000 + b"</quiz>",
        "over 100,000",
    ),
    "picture.xml": (build_oversized_image_quiz, "megapixels"),
}


def time_rejections():
    for name in OVERSIZED_FILES:
        cost = call_in_school(SMALL, _time_rejection, name)
        yield BenchmarkRow(
            f"refuse {name}", cost, check=BenchmarkCheck("names the limit", cost.result)
        )


def _time_rejection(school, name):
    (_, client), (build_data, message) = school.sign_in(), OVERSIZED_FILES[name]
    url, file = reverse("bank-import-new"), SimpleUploadedFile(name, build_data())
    client.get(url)

    def upload_file():
        response = client.post(url, {"file": file})
        if response.status_code == 302:
            run_jobs(may_fail=True)
            response = client.get(response.url, follow=True)
        return message in response.text

    return time_call(upload_file)
