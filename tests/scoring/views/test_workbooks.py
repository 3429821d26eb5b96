"""Workbooks with several sheets, as a sitting's uploads."""

from btd_site.core.files import UserFile
from btd_site.core.tables.writing import encode_xlsx
from scoring.formats.people import read_class_list
from scoring.reports import exports
from scoring.services.uploads import Effect, preview_upload


def test_lines_with_the_same_row_number_on_two_sheets_stay_distinct(sitting):
    header = ["name", "easiest", "hardest", "score"]
    sheets = {
        "A": [header, ["Pupil 00", 1, 24, 3], ["Pupil 00", 1, 24, 4]],
        "B": [header, ["Pupil 11", 1, 24, 5]],
    }
    upload = preview_upload(sitting, UserFile("returns.xlsx", encode_xlsx(sheets)))
    assert [line.effect for line in upload.lines] == [Effect.INVALID, Effect.INVALID, Effect.NEW]


def test_a_sittings_own_workbook_reads_back(sitting):
    file = UserFile("export.xlsx", exports._export_xlsx(sitting))
    assert len(preview_upload(sitting, file).filter_lines(Effect.SAME)) >= 10
    assert {person.code for person in read_class_list(file)} >= {f"{n:02}" for n in range(10)}
