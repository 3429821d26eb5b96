"""With this directory on PYTHONPATH, a process blocks at an SQL statement, to be killed there.

The file at $FREEZE holds a regex for the statement and its parameters, and is deleted on a match.
"""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from django.db.backends.signals import connection_created


def freeze_on_match(execute, sql, values, many, context):
    pattern_path = Path(os.environ["FREEZE"])
    with suppress(FileNotFoundError):
        if re.search(pattern_path.read_text(), f"{sql} {values}"):
            pattern_path.unlink()
            threading.Event().wait()
    return execute(sql, values, many, context)


def install_wrapper(connection, **_):
    connection.execute_wrappers[:] = [freeze_on_match]


connection_created.connect(install_wrapper)
