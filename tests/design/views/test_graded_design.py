import io
import itertools
import re
import zipfile

import numpy as np
import pytest
from django.urls import reverse
from pytest import approx

from design.assembly.constraints import Exclude, Quota
from design.assembly.specification import DesignSpecification
from design.planning.groups import Group
from design.planning.plans import Precision
from design.planning.target import Target
from design.printing.printable import Layout
from design.services import drafts
from design.services.assembly import build_proposals, issue_proposals
from design.services.documents import DocumentType, get_or_render_document
from tests.support.errors import raises_input_error
from tests.support.graded_banks import MODEL

GROUPS = [Group(Target(0, 0.75))]
INFORMATION = MODEL.compute_information(np.linspace(-1.5, 1.5, 41))


def build_class_proposals(bank, precision, **options):
    return build_proposals(bank, DesignSpecification(GROUPS, precision, bank.scale, **options))


def test_graded_assembly_equals_brute_force_optimum(graded_bank):
    (proposal,) = build_class_proposals(graded_bank, Precision(length=3))
    best = max(
        INFORMATION[:, subset].sum(axis=1).min() for subset in itertools.combinations(range(24), 3)
    )
    assert proposal.assembly.sem == approx(best**-0.5)


def test_constrained_test_is_extended_to_target_sem(graded_bank):
    constraints = (Exclude(("H24", "H23", "H22", "H19")), Quota("Proof", 2, None))
    (unconstrained,) = build_class_proposals(graded_bank, Precision(sem=0.4))
    (constrained,) = build_class_proposals(graded_bank, Precision(sem=0.4), constraints=constraints)
    assert max(unconstrained.assembly.sem, constrained.assembly.sem) <= 0.4
    assert len(unconstrained.item_ids) < len(constrained.item_ids)


def test_parallel_forms_are_disjoint_with_matching_sem(graded_bank):
    forms = build_class_proposals(graded_bank, Precision(length=6), form_count=2)
    assert set(forms[0].item_ids).isdisjoint(forms[1].item_ids)
    assert forms[0].assembly.sem == approx(forms[1].assembly.sem, abs=0.04)


@pytest.mark.parametrize(
    ("precision", "code", "values"),
    [
        (Precision(sem=0.1), "sem_unreachable", ["24 items", "0.29"]),
        (Precision(length=25), "too_few_items", ["24 items"]),
        (Precision(length=20, segment=8), "tailoring_unsupported", []),
    ],
)
def test_infeasible_precision_is_rejected(graded_bank, precision, code, values):
    with raises_input_error(code, *values):
        build_class_proposals(graded_bank, precision)


def test_graded_kit_has_key_and_no_scoring_tables(graded_bank, owner):
    (booklet,) = issue_proposals(
        owner, graded_bank, "Why", build_class_proposals(graded_bank, Precision(length=4))
    )
    kit = zipfile.ZipFile(io.BytesIO(get_or_render_document(booklet, DocumentType.KIT, Layout())))
    assert {"booklet.pdf", "key.pdf"} < set(kit.namelist())
    assert "scoring-tables.pdf" not in kit.namelist()
    with raises_input_error("scoring_tables_unsupported"):
        get_or_render_document(booklet, DocumentType.SCORING_TABLES, Layout())


@pytest.mark.parametrize(
    "answers",
    [
        {},
        {"by": "sem", "sem": "0.4", "shape": "normal", "sd": "0.5"},
        {"aim": "pass", "pass_mark": "1"},
        {"who": "several", "mean1": "-1", "sd1": "0.4", "mean2": "1", "sd2": "0.4", "links": "2"},
    ],
)
def test_graded_wizard_completes_without_rasch_units(
    authenticated_client, graded_bank, owner, answers
):
    design = drafts.create_design(graded_bank, owner)
    drafts.save_answers(design, answers)
    for step in ("design-target", "design-precision", "design-items"):
        response = authenticated_client.get(reverse(step, args=[design.pk]))
        assert "error" not in response.context
        assert not re.search("bryte|logit", response.text)
    assert response.context["rows"]
