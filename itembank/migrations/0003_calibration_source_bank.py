import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("itembank", "0002_counted_scores_and_bank_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="calibration",
            name="source_bank",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="itembank.bank",
            ),
        ),
    ]
