import hashlib
import json

from django.apps import apps

from btd_site.database.backups import EXCLUDED_TABLES


def hash_tables():
    """Every value of every table that a backup holds, as a line for each table."""
    lines = []
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in EXCLUDED_TABLES:
            rows = list(model._base_manager.order_by("pk").values_list())
            text = json.dumps(rows, sort_keys=True, default=_serialize_value)
            lines.append(f"{model._meta.db_table} {hashlib.sha256(text.encode()).hexdigest()}")
    return "\n".join(sorted(lines))


def _serialize_value(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
