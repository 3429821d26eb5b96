import re

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# The default title of 0.1.0, which was only in English.
TITLE_PREFIX, NEW_TITLE = "Next test for ", "Next test"


def hide_class_measures(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """0.1.0 did not record which drafts hold a class's measures, so all become private."""
    designs, booklets, classes = (
        apps.get_model(label).objects.using(schema_editor.connection.alias)
        for label in ("design.Design", "design.Booklet", "scoring.SchoolClass")
    )
    designs.update(is_private=True)
    for workspace_id, name in classes.values_list("workspace", "name"):
        old_title = TITLE_PREFIX + name[:80]
        with_optional_suffix = re.compile(rf"{re.escape(old_title)}( \(.*\))?")
        for booklet in booklets.filter(bank__workspace=workspace_id, title__startswith=old_title):
            if match := with_optional_suffix.fullmatch(booklet.title):
                booklets.filter(pk=booklet.pk).update(title=NEW_TITLE + (match[1] or ""))
        for design in designs.filter(bank__workspace=workspace_id, answers__title=old_title):
            designs.filter(pk=design.pk).update(answers=design.answers | {"title": NEW_TITLE})


class Migration(migrations.Migration):
    dependencies = [("design", "0001_initial"), ("scoring", "0001_initial")]

    operations = [
        migrations.AddField("design", "is_private", models.BooleanField(default=False)),
        migrations.RunPython(hide_class_measures, migrations.RunPython.noop),
    ]
