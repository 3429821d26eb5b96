import os
import stat
import threading
import uuid
from pathlib import Path

from django.core.files import locks

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import TaskResult, register_task


@register_task("sample.succeed")
def return_result(job):
    job.report_progress(0.5, "Half way")
    return TaskResult("/banks/")


@register_task("sample.refuse")
def raise_input_error(job):
    raise InputError("Row 3 has no <item>.\0", code="missing_column")


@register_task("sample.crash")
def raise_key_error(job):
    raise KeyError("a pupil's name")


@register_task("sample.hang_once")
def hang_once(job):
    descriptor = os.open(
        Path(job.arguments["output_directory"], f"{os.getpid()}.worker"), os.O_CREAT | os.O_WRONLY
    )
    locks.lock(descriptor, locks.LOCK_EX)  # for as long as this process lives
    if not job.attempts:
        threading.Event().wait()
    return TaskResult("/banks/")


@register_task("sample.record_standard_input")
def record_standard_input(job):
    is_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)
    Path(job.arguments["output_directory"], "stdin.txt").write_text(
        "pipe" if is_pipe else "no pipe"
    )
    return TaskResult("/banks/")


@register_task("sample.leave_mark")
def write_marker_file(job):
    Path(job.arguments["output_directory"], f"{job.pk}-{uuid.uuid4().hex}.mark").touch()
    return TaskResult("/banks/")
