import io
import re
import zipfile

import pytest
import xlsxwriter

from btd_site.core.files import UserFile
from btd_site.core.tables import cell_styles
from btd_site.core.tables.reading import read_table

EXPECTED_CELLS = ["q1", "25%", "q2", "0.5", "q3", "75%"]


def build_workbook(pattern=b"", replacement=b""):
    source, result = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(source) as workbook:
        sheet, percent = workbook.add_worksheet(), workbook.add_format({"num_format": "0%"})
        sheet.write_column(0, 0, ["item", "q1", "q2", "q3"])
        sheet.write_column(0, 1, ["key", 0.25, 0.5, 0.75], percent)
        sheet.write(2, 1, 0.5)
    with zipfile.ZipFile(source) as archive, zipfile.ZipFile(result, "w") as output:
        for name in archive.namelist():
            data = archive.read(name)
            output.writestr(name, re.sub(pattern, replacement, data) if "sheet1" in name else data)
    return UserFile("key.xlsx", result.getvalue())


@pytest.mark.parametrize("chunk_size", [7, 2**20])
def test_canonical_cell_tags_are_read_without_the_xml_parser(monkeypatch, chunk_size):
    monkeypatch.delattr(cell_styles, "_read_xlsx_sheet")
    monkeypatch.setattr(cell_styles, "CHUNK_SIZE", chunk_size)
    assert read_table(build_workbook(), {"item"}).cells == EXPECTED_CELLS


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb'<c r="\w+"', b"<c"),
        (rb'<c (r="\w+") (s="\d+")', rb"<c \2 \1"),
        (rb' s="(\d+)"', rb" s='\1'"),
        (rb'( s="\d+")>', rb' t="n"\1>'),
        (rb"<(/?)(?=\w)", rb"<\1x:"),
    ],
)
def test_other_serializations_give_the_same_cells(pattern, replacement):
    assert read_table(build_workbook(pattern, replacement), {"item"}).cells == EXPECTED_CELLS
