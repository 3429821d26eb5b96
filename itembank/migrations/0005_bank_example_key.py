from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# 0.1.0 has no translations, so it stored these names.
EXAMPLE_NAMES = {
    "demonstration": "Mathematics (demonstration)",
    "hypothetical": "Samejima's 24 hypothetical items",
    "numerical": "Samejima's numerical subtest",
    "figural": "Samejima's figural subtest",
    "knox-cube": "Knox Cube Test (example)",
}
KNOX_CUBE_DESCRIPTION = (
    "A child watches four cubes being tapped, and repeats the order. The responses of 35 "
    "children are from Wright and Stone, Best Test Design (1979)."
)


def set_example_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """In each workspace, set the key of the bank that 0.1.0 found by its name."""
    banks = apps.get_model("itembank", "Bank").objects.using(schema_editor.connection.alias)
    for key, name in EXAMPLE_NAMES.items():
        matches = banks.filter(name=name)
        select_id: models.Aggregate = models.Min("pk")
        if key == "knox-cube":
            matches, select_id = matches.filter(description=KNOX_CUBE_DESCRIPTION), models.Max("pk")
        ids = matches.order_by().values("workspace").annotate(bank_id=select_id).values("bank_id")
        banks.filter(pk__in=ids).update(example_key=key)


class Migration(migrations.Migration):
    dependencies = [("itembank", "0004_alphabetical_ordering")]

    operations = [
        migrations.AddField(
            model_name="bank",
            name="example_key",
            field=models.CharField(blank=True, editable=False, max_length=20),
        ),
        migrations.RunPython(set_example_keys, migrations.RunPython.noop),
    ]
