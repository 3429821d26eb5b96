from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def set_model_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    editions = apps.get_model("design", "Edition").objects.using(schema_editor.connection.alias)
    editions.filter(polytomous_parameters__0__isnull=False).update(model_name="graded")


class Migration(migrations.Migration):
    dependencies = [
        ("design", "0003_booklet_pass_mark"),
    ]

    operations = [
        migrations.RenameField("edition", "graded", "polytomous_parameters"),
        migrations.AddField(
            model_name="edition",
            name="model_name",
            field=models.CharField(default="rasch", max_length=20),
            preserve_default=False,
        ),
        migrations.RunPython(set_model_names, migrations.RunPython.noop),
    ]
