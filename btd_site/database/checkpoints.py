import sqlite3
from contextlib import closing

from django.db import connection

# A checkpoint blocks writers while it waits for readers, and a writer's own timeout is 30 s.
CHECKPOINT_TIMEOUT_SECONDS = 2


def checkpoint_database(attempt_count: int) -> bool:
    """On SQLite, move the write-ahead log into the database file. Call it outside a transaction.

    Return False if another connection blocked each of the `attempt_count` attempts.
    """
    if connection.vendor != "sqlite":
        return True
    path = connection.settings_dict["NAME"]
    with closing(sqlite3.connect(path, timeout=CHECKPOINT_TIMEOUT_SECONDS)) as database:
        for _attempt in range(attempt_count):
            is_busy = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if not is_busy:
                return True
    return False
