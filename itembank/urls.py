from django.urls import path

from itembank.services.example_banks import EXAMPLE_TITLES
from itembank.views import banks, calibration, exports, imports, item_list, items, linking
from itembank.views import calibration_report as report
from itembank.views.graded import load_example_bank
from itembank.views.worksheets import edit_guesses, paste_worksheet

BANK = "banks/<int:bank_id>/"
RUN = "calibrations/<int:run_id>/"

urlpatterns = [
    path("banks/", banks.list_banks, name="banks"),
    path("banks/new/", banks.add_bank, name="bank-new"),
    path("banks/worksheet/", paste_worksheet, name="bank-worksheet-new"),
    path(BANK, item_list.list_items, name="bank"),
    path(f"{BANK}bulk/", item_list.apply_bulk_action, name="bank-bulk"),
    path(f"{BANK}coverage/", banks.render_coverage, name="bank-map"),
    path(f"{BANK}settings/", banks.edit_bank_settings, name="bank-settings"),
    path(f"{BANK}delete/", banks.delete_bank, name="bank-delete"),
    path(f"{BANK}worksheet/", paste_worksheet, name="bank-worksheet"),
    path(f"{BANK}guesses/", edit_guesses, name="bank-guesses"),
    path(f"{BANK}passages/", items.list_passages, name="bank-passages"),
    path(f"{BANK}pictures/", items.upload_image, name="picture-new"),
    path(f"{BANK}images/<path:name>", banks.serve_image, name="image"),
    path(f"{BANK}items/new/", items.add_item, name="item-new"),
    path("items/<int:item_id>/", items.render_item, name="item"),
    path("items/<int:item_id>/edit/", items.edit_item, name="item-edit"),
    path("items/<int:item_id>/delete/", items.delete_item, name="item-delete"),
    path("banks/import/", imports.upload_bank_file, name="bank-import-new"),
    path("banks/import/example.csv", imports.download_example, name="bank-example"),
    path("banks/import/<int:upload_id>/", imports.preview_import, name="bank-upload"),
    path(f"{BANK}import/", imports.upload_bank_file, name="bank-import"),
    path(f"{BANK}export/", exports.export_bank, name="bank-export"),
    path(
        f"{BANK}export/<int:file_id>/<int:notes_id>/", exports.list_omissions, name="bank-exported"
    ),
    path(f"{BANK}calibration/", calibration.list_runs, name="bank-calibration"),
    path(f"{BANK}calibration/new/", calibration.upload_responses, name="calibration-new"),
    path(f"{BANK}link/", linking.link_bank, name="bank-link"),
    path("calibrations/example/", calibration.start_example, name="calibration-example"),
    path(RUN, report.render_report, name="calibration"),
    path(f"{RUN}questions/", calibration.configure_run, name="calibration-questions"),
    path(f"{RUN}items/<int:number>/", report.render_item_report, name="calibration-item"),
    path(f"{RUN}delete/", calibration.delete_run, name="calibration-delete"),
    *(
        path(f"{RUN}{name}/", report.apply_action, {"action": name}, name=f"calibration-{name}")
        for name in ("adopt", "undo", "again")
    ),
    *(
        path(f"{RUN}{name}/", report.download_export, {"role": name}, name=f"calibration-{name}")
        for name in ("xlsx", "winsteps")
    ),
    *(
        path(f"banks/samejima/{name}/", load_example_bank, {"name": name}, name=f"example-{name}")
        for name in EXAMPLE_TITLES
    ),
]
