"""Load a workbook in a subprocess with a memory limit, before the real read.

A few kilobytes can repeat one long cell a million times, and calamine aborts its process when
memory runs out. This file is also the subprocess's script, so it imports no project module.
"""

import io
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
lazy import resource  # not on Windows

lazy from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

# Bytes. A normal workbook takes about 25 times its size.
BASE_MEMORY, MEMORY_PER_BYTE = 600_000_000, 40


def fits_in_memory(workbook: bytes) -> bool:
    if sys.platform != "linux":  # other systems do not enforce RLIMIT_DATA
        return True
    process = subprocess.run([sys.executable, "-P", __file__], input=workbook, capture_output=True)
    return process.returncode >= 0  # the real read reports a damaged file


def iter_visible_sheets(workbook: bytes) -> Iterator[CalamineSheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            yield book.get_sheet_by_name(sheet.name, load_merged_cells=False)


def _load_workbook(workbook: bytes) -> None:
    limit = BASE_MEMORY + MEMORY_PER_BYTE * len(workbook)
    if (current_limit := resource.getrlimit(resource.RLIMIT_DATA)[0]) != resource.RLIM_INFINITY:
        limit = min(limit, current_limit)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    deque(iter_visible_sheets(workbook), maxlen=0)  # loads one sheet at a time


if __name__ == "__main__":
    _load_workbook(sys.stdin.buffer.read())
