from django.urls import path

from scoring.views import calculator, class_teachers, classes, editions, grid, sittings, uploads
from scoring.views.onscreen import pupils, teachers
from scoring.views.reports import classes as class_reports
from scoring.views.reports import follow_up, levels, responses
from scoring.views.reports import pupils as pupil_reports

CLASS, SITTING = "classes/<int:class_id>/", "sittings/<int:sitting_id>/"
SCREEN = f"{SITTING}screen/"
BOOKLET, PUPIL = "booklets/<int:booklet_id>/", "pupils/<int:pupil_id>/"

urlpatterns = [
    path("classes/", classes.list_classes, name="classes"),
    path("classes/preview/", classes.preview_class_list, name="class-list-preview"),
    path(CLASS, classes.render_class, name="class"),
    path(f"{CLASS}rename/", classes.rename_class, name="class-rename"),
    path(f"{CLASS}delete/", classes.delete_class, name="class-delete"),
    path(f"{CLASS}pupils/<int:pupil_id>/", classes.edit_pupil, name="class-pupil"),
    path("sittings/", sittings.list_sittings, name="sittings"),
    path("sittings/new/", sittings.create_sitting, name="sitting-new"),
    path(SITTING, grid.render_grid, name="sitting"),
    path(f"{SITTING}find/", grid.find_pupil, name="sitting-find"),
    path(f"{SITTING}returns/<int:pupil_id>/", grid.edit_return, name="return"),
    path(f"{SITTING}returns/<int:pupil_id>/save/", grid.save_grid_row, name="return-save"),
    path(f"{SITTING}upload/", uploads.upload_returns, name="sitting-upload"),
    path(f"{SITTING}upload/blank/", uploads.download_blank_sheet, name="sitting-blank"),
    path(f"{SITTING}upload/<int:file_id>/", uploads.confirm_upload, name="sitting-upload-preview"),
    path(f"{SITTING}sheets/", sittings.print_answer_sheets, name="sitting-sheets"),
    path(f"{SITTING}settings/", sittings.edit_sitting, name="sitting-settings"),
    path(f"{SITTING}delete/", sittings.delete_sitting, name="sitting-delete"),
    path(f"{BOOKLET}sittings/", sittings.list_booklet_sittings, name="booklet-sittings"),
    path(f"{BOOKLET}score/", calculator.score_return, name="booklet-score"),
    path(f"{BOOKLET}editions/", editions.list_editions, name="booklet-editions"),
    path(f"{BOOKLET}newer/", editions.render_newer_difficulties, name="booklet-newer"),
    path(SCREEN, teachers.render_progress, name="sitting-screen"),
    path(f"{SCREEN}settings/", teachers.edit_test_settings, name="screen-settings"),
    path(f"{SCREEN}close/", teachers.close_or_reopen_test, name="screen-close"),
    path(f"{SCREEN}slips/", teachers.render_slips, name="screen-slips"),
    path(f"{SCREEN}marking/", teachers.mark_answers, name="screen-marking"),
    path(f"{SCREEN}pupils/<int:pupil_id>/", teachers.manage_attempt, name="screen-seat"),
    path("go/", pupils.join_test, name="take-code"),
    path("go/<str:token>/", pupils.take_test, name="take"),
    path("go/<str:token>/pictures/<str:name>", pupils.serve_item_image, name="take-picture"),
    path(f"{SITTING}report/", class_reports.render_class_report, name="sitting-report"),
    path(f"{SITTING}export/", responses.download_results, name="sitting-export"),
    path(f"{SITTING}compare/", class_reports.render_comparison, name="sitting-compare"),
    path(f"{SITTING}predict/", class_reports.render_prediction, name="sitting-predict"),
    path(f"{SITTING}next-test/", follow_up.create_next_design, name="sitting-next-test"),
    path(f"{CLASS}growth/", class_reports.render_class_growth, name="class-growth"),
    path(PUPIL, pupil_reports.render_pupil_report, name="pupil"),
    path(f"{PUPIL}growth/", pupil_reports.render_pupil_growth, name="pupil-growth"),
    path(f"{PUPIL}record/", pupil_reports.render_pupil_record, name="pupil-record"),
    path(f"{PUPIL}export/", pupil_reports.export_pupil, name="pupil-export"),
    path(f"{PUPIL}erase/", pupil_reports.erase_pupil, name="pupil-erase"),
    path("banks/<int:bank_id>/levels/", levels.edit_levels, name="bank-levels"),
    path(f"{BOOKLET}improve/", follow_up.recalibrate_booklet, name="booklet-improve"),
    path("designs/<int:design_id>/earlier/", follow_up.suggest_targets, name="earlier-measures"),
    path(f"{CLASS}teachers/", class_teachers.edit_class_teachers, name="class-teachers"),
    path(
        "colleagues/<int:user_id>/classes/",
        class_teachers.edit_colleague_classes,
        name="colleague-classes",
    ),
]
