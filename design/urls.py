from django.urls import include, path

from design.views import behaviour, booklets, designs, matching, printing, tables, wizard
from design.views.simulation import simulate_bank, simulate_example
from itembank.services.example_banks import EXAMPLE_TITLES

design_patterns = [
    path("", wizard.edit_target, name="design-target"),
    path("precision/", wizard.edit_precision, name="design-precision"),
    path("items/", matching.edit_items, name="design-items"),
    path("swap/<int:item_id>/", matching.list_swap_choices, name="design-swap"),
    path("behaviour/", behaviour.render_design_behaviour, name="design-behaviour"),
    path("issue/", matching.issue_design, name="design-issue"),
    path("delete/", designs.delete_design, name="design-delete"),
]
booklet_patterns = [
    path("", booklets.render_booklet, name="booklet"),
    path("delete/", booklets.delete_booklet, name="booklet-delete"),
    path("behaviour/", behaviour.render_booklet_behaviour, name="booklet-behaviour"),
    path("print/", printing.render_print_kit, name="print-kit"),
    path("print/<slug:document>/", printing.download_document, name="booklet-pdf"),
]
urlpatterns = [
    path("designs/", designs.list_designs, name="designs"),
    path("banks/<int:bank_id>/designs/", designs.add_design, name="design-new"),
    path("designs/<int:design_id>/", include(design_patterns)),
    path("booklets/", booklets.list_booklets, name="booklets"),
    path("booklets/<int:booklet_id>/", include(booklet_patterns)),
    path("items/<int:item_id>/uses/", booklets.list_item_uses, name="item-uses"),
    path("tables/", tables.render_paper_tables, name="paper-tables"),
    path("banks/<int:bank_id>/tailoring/", simulate_bank, name="bank-tailoring"),
    *(
        path(f"tailoring/{name}/", simulate_example, {"name": name}, name=f"tailoring-{name}")
        for name in EXAMPLE_TITLES
    ),
]
