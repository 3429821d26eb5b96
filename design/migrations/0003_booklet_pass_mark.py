from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("design", "0002_private_drafts"),
    ]

    operations = [
        migrations.AddField(
            model_name="booklet",
            name="pass_mark",
            field=models.FloatField(null=True),
        ),
    ]
