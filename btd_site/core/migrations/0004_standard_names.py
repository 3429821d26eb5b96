from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("core", "0003_job_kind")]

    operations = [
        migrations.RenameModel("Attempt", "ThrottleRecord"),
        migrations.RenameModel("Change", "AuditLogEntry"),
        migrations.RenameField("throttlerecord", "made", "created_at"),
        migrations.RenameField("auditlogentry", "made", "created_at"),
    ]
