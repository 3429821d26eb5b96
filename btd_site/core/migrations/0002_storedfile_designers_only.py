from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

EXPORT_SUFFIXES = (".btdbank", ".csv", ".xlsx", ".xml", ".gift", ".zip", ".txt")


def restrict_existing_exports(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A stored export is identified by its name, which is the bank's name plus a suffix."""
    alias = schema_editor.connection.alias
    files = apps.get_model("core", "StoredFile").objects.using(alias)
    for bank in apps.get_model("itembank", "Bank").objects.using(alias):
        names = [bank.name + suffix for suffix in EXPORT_SUFFIXES]
        files.filter(workspace=bank.workspace_id, name__in=names).update(designers_only=True)


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("itembank", "0001_initial")]

    operations = [
        migrations.AddField("storedfile", "designers_only", models.BooleanField(default=False)),
        migrations.RunPython(restrict_existing_exports, migrations.RunPython.noop),
    ]
