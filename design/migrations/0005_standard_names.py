from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("design", "0004_edition_model_name")]

    operations = [
        migrations.RenameField("booklet", "pool_stamp", "pool_version"),
    ]
