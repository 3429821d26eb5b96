"""The wizard's last step: review the selected items, override them, and issue."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import run_or_queue
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import render_page_or_partial
from design.assembly.constraints import SeparateEnemies
from design.assembly.multiple_forms import are_parallel, compute_max_sem_difference
from design.assembly.single_form import Assembly
from design.charts import plans
from design.forms.drafts import ItemOverrideForm
from design.forms.wizard import MAX_WORKSHEET_ITEMS, TitleForm
from design.models import Design
from design.planning.matching import DISCREPANCY_TOLERANCE, InfeasibleLengthError
from design.planning.plans import MIN_LENGTH
from design.planning.uniform import describe_test
from design.printing.printable import TrialItem
from design.services import drafts, item_overrides
from design.services.assembly import Proposal
from design.views.changes import describe_changes
from design.views.options import OptionsPanel
from design.views.wizard import read_raw_answers
from itembank.models import Item
from itembank.records import Provenance
lazy from design.assembly.infeasibility import find_feasible_length  # imports scipy

MAX_SYNCHRONOUS_ITEMS = 130  # more take over two seconds to typeset


@dataclass(frozen=True)
class MatchedItem:
    item: Item
    designed: float
    difficulty: float
    is_pinned: bool
    is_shared: bool  # with another of the draft's tests

    @property
    def discrepancy(self) -> float:
        return self.difficulty - self.designed

    @property
    def exceeds_tolerance(self) -> bool:
        return abs(self.discrepancy) > DISCREPANCY_TOLERANCE


def edit_items(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    panel = OptionsPanel(design)
    has_override = False
    if request.method == "POST":
        drafts.save_answers(design, read_raw_answers(request, ["title"]))
        panel.handle_post(request)
        has_override = _apply_item_override(request, panel.draft)
        if not request.htmx and not panel.has_errors:
            return redirect(request.get_full_path())
    context: dict[str, Any] = {
        "design": design,
        "scale": design.scale,
        "form": TitleForm(initial={"title": design.answers.get("title")}),
        "panel": panel,
        "has_override": has_override,
        "excluded": design.bank.items.filter(pk__in=design.excluded),
        "pinned": design.bank.items.filter(pk__in=design.pinned),
    }
    try:
        proposals = panel.draft.build_proposals()
    except InputError as error:
        context["error"] = error
        if isinstance(error, InfeasibleLengthError) and error.length >= MIN_LENGTH:
            context["feasible_length"] = error.length
    else:
        context |= _build_test_context(design, proposals, get_test_index(request, proposals))
    return render_page_or_partial(request, "design/items.html", "proposal", context)


def _apply_item_override(request: Request, draft: drafts.Draft) -> bool:
    """Apply the request's pin, exclude and free parameters. False if it has no valid ones."""
    form = ItemOverrideForm(request, draft.design)
    if not form.is_valid() or not any(form.cleaned_data.values()):
        return False
    test_index = 0
    with suppress(InputError):  # the draft was changed in another tab
        test_index = get_test_index(request, draft.build_proposals())
    item_ids = {name: item and item.pk for name, item in form.cleaned_data.items()}
    draft.override_items(test_index, **item_ids)
    return True


def get_test_index(request: Request, proposals: list[Proposal]) -> int:
    indices = {str(index): index for index in range(len(proposals))}
    return indices.get(request.GET.get("test", ""), 0)


def list_swap_choices(request: Request, design_id: int, item_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    item = get_visible_or_404(request, Item, item_id)
    try:
        proposals = drafts.build_proposals(design)
        test_index = get_test_index(request, proposals)
        ids = item_overrides.find_alternatives(design, proposals, test_index, item.pk)
    except InputError:  # the draft was changed in another tab
        ids = []
    items = design.bank.items.filter(pk__in=ids).select_related("parameters")
    context = {"design": design, "old": item, "items": items.order_by("parameters__difficulty")}
    return render(request, "design/swap.html", context)


@require_POST
def issue_design(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    drafts.save_answers(design, read_raw_answers(request, ["title"]))
    if request.htmx:
        return HttpResponse(status=204)
    fingerprint = read_raw_answers(request, ["seen"]).get("seen", "")
    try:
        item_count = sum(len(proposal.item_ids) for proposal in drafts.build_proposals(design))
        title, kind = _("Issuing {title}").format(title=design), "design.issue_booklets"
        arguments = {"design_id": design.pk, "seen": fingerprint}
        run_now = item_count <= MAX_SYNCHRONOUS_ITEMS
        return redirect(run_or_queue(request.user, title, kind, arguments, run_now=run_now).url)
    except InputError as error:
        messages.warning(request, str(error))
        return redirect("design-items", design.pk)


def _describe_omissions(test: Assembly) -> dict[str, Any]:
    """The worksheet items that `test` omits, and a greater length if the constraints permit one."""
    candidates, allowed = test.candidates, test.bounds.allowed
    if len(candidates) > MAX_WORKSHEET_ITEMS or len(allowed) == len(test.selected):
        return {}
    constraints = [*test.specification.constraints, SeparateEnemies()]
    length = find_feasible_length(candidates, constraints, len(allowed))
    return {
        "omitted": candidates.get_codes(np.setdiff1d(allowed, test.selected)),
        "greater_length": length if length and length > len(test.selected) else None,
    }


def _build_test_context(
    design: Design, proposals: list[Proposal], test_index: int
) -> dict[str, Any]:
    proposal, scale, pinned = proposals[test_index], design.scale, design.pinned
    test, ids = proposal.assembly, proposal.item_ids
    all_ids = [*ids, *(pk for pk, _follows in proposal.trials)]
    by_id = design.bank.items.select_related("parameters__calibration").in_bulk(all_ids)
    other_ids = {pk for other in proposals if other is not proposal for pk in other.item_ids}
    designed = dict(zip(test.selected.tolist(), test.designed_difficulties.tolist(), strict=True))
    locations = test.candidates.model.locations
    rows = [
        MatchedItem(by_id[pk], designed[index], locations[index], pk in pinned, pk in other_ids)
        for pk, index in zip(ids, test.printed_order.tolist(), strict=True)
    ]
    plan, codes = test.plan, [row.item.code for row in rows]
    tests, sem_difference = [other.assembly for other in proposals], None
    if len(tests) > 1 and are_parallel(tests):
        resolution = scale.from_distance(10.0**-scale.decimals)  # never "at most 0.0"
        sem_difference = max(compute_max_sem_difference(tests), resolution)
    return {
        "proposals": proposals,
        "proposal": proposal,
        "test": test,
        "plan": plan,
        "actual": describe_test(test.difficulties),
        "notes": test.build_notes(scale),
        "rows": rows,
        "changes": describe_changes(design, proposals, test_index),
        "uses_whole_bank": len(rows) == len(test.candidates),
        **(_describe_omissions(test) if len(proposals) == 1 else {}),
        "sems": test.format_sems(scale),
        "topics": Counter(row.item.topic for row in rows if row.item.topic).most_common(12),
        "trials": [TrialItem(by_id[pk].to_record(), follows) for pk, follows in proposal.trials],
        "sem_difference": sem_difference,
        "map": plans.build_selection_map(plan, locations[test.printed_order], codes, scale),
        "curves": plans.build_sem_chart(plan, scale, test.model),
        "fingerprint": drafts.compute_fingerprint(proposals),
        "textless_count": sum(not row.item.text for row in rows),
        "provisional": any(row.item.to_record().provenance is Provenance.GUESSED for row in rows),
        "behaviour_url": f"{reverse('design-behaviour', args=[design.pk])}?test={test_index}",
    }
