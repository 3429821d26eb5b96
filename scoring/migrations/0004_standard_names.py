import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scoring", "0003_alphabetical_ordering")]

    operations = [
        migrations.RenameModel("Seat", "TestAttempt"),
        migrations.RenameModel("FormerReturn", "ReturnRevision"),
        migrations.RenameField("testattempt", "given", "administered_items"),
        migrations.RenameField("returnrevision", "fate", "change_type"),
        migrations.RenameField("screentest", "opening_in_parts", "has_initial_testlet"),
        migrations.AlterField(
            model_name="returnrevision",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="return_revisions",
                to="design.edition",
            ),
        ),
        migrations.AlterField(
            model_name="returnrevision",
            name="pupil",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="return_revisions",
                to="scoring.pupil",
            ),
        ),
        migrations.AlterField(
            model_name="returnrevision",
            name="sitting",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="return_revisions",
                to="scoring.sitting",
            ),
        ),
        migrations.AlterField(
            model_name="testattempt",
            name="pupil",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attempts",
                to="scoring.pupil",
            ),
        ),
        migrations.AlterField(
            model_name="testattempt",
            name="test",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attempts",
                to="scoring.screentest",
            ),
        ),
    ]
