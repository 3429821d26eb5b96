from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# 0.1.0 stored the import path of each job's function. The argument keys are unchanged.
KINDS_BY_IMPORT_PATH = {
    "btd_site.core.accounts.mail_password_link": "core.send_password_link",
    "design.drafts.issue_as_job": "design.issue_booklets",
    "itembank.authoring.banks.delete_bank_later": "itembank.delete_bank",
    "itembank.authoring.bulk.delete_items_later": "itembank.delete_items",
    "itembank.calibrating.linking.bringing_in": "itembank.import_linked_items",
    "itembank.calibrating.runs.calibrating": "itembank.calibrate",
    "itembank.calibrating.runs.surveying": "itembank.survey_responses",
    "itembank.calibrating.runs.surveying_and_calibrating": "itembank.survey_and_calibrate",
    "itembank.uploading.import_upload": "itembank.import_upload",
    "itembank.uploading.preview_upload": "itembank.preview_upload",
    "itembank.views.exports.export_job": "itembank.export_bank",
    "scoring.editions.adoption_job": "scoring.adopt_edition",
    "scoring.named_sheets.named_sheets_job": "scoring.print_answer_sheets",
    "scoring.onscreen.running.collecting_job": "scoring.collect_test",
    "scoring.reports.printing.printing_job": "scoring.print_report",
    "scoring.uploads.upload_job": "scoring.save_upload",
}


def convert_import_paths(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("core", "Job").objects.using(schema_editor.connection.alias)
    for import_path, kind in KINDS_BY_IMPORT_PATH.items():
        jobs.filter(kind=import_path).update(kind=kind)


class Migration(migrations.Migration):
    dependencies = [("core", "0002_storedfile_designers_only")]

    operations = [
        migrations.RenameField("job", "function", "kind"),
        migrations.RunPython(convert_import_paths, migrations.RunPython.noop),
    ]
