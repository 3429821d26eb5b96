from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("itembank", "0005_bank_example_key")]

    operations = [
        migrations.RenameField("bank", "stamp", "cache_version"),
        migrations.RenameField("item", "guide", "rubric"),
        migrations.RenameField("itemversion", "guide", "rubric"),
        migrations.RenameField("parameters", "borders", "thresholds"),
        migrations.RenameField("upload", "take", "import_mode"),
        migrations.RenameField("calibrationrun", "stance", "prior_mode"),
        migrations.RenameField("calibrationrun", "findings", "inspection"),
        migrations.RenameField("calibrationrun", "said", "parse_options"),
        migrations.RenameField("calibrationrun", "problem", "error_message"),
        migrations.RenameField("calibrationrun", "problem_field", "error_field"),
        migrations.RenameField("calibrationrun", "pupils", "respondent_count"),
    ]
