"""Two values that a report contrasts are printed with enough decimals to differ."""

import math

from django.urls import reverse

from scoring.formats.people import Person
from scoring.services.classes import create_class

LOGITS_PER_BRYTE = math.log(3) / 5


def set_measures(sitting, abilities, standard_error):
    """`abilities` and `standard_error` are in brytes."""
    for saved, ability in zip(sitting.returns.all(), abilities, strict=True):
        saved.ability = ability * LOGITS_PER_BRYTE
        saved.standard_error = standard_error * LOGITS_PER_BRYTE
        saved.save()


def test_difference_is_distinct_from_least_significant(
    authenticated_client, owner, make_sitting, booklet, page_text
):
    other_class = create_class(owner, "7C", [Person("Ada")])
    before, after = (make_sitting(booklet, [(1, 24, 12)], month=month) for month in (1, 6))
    other = make_sitting(booklet, [(1, 24, 12)], group=other_class)
    for sitting, ability in ((before, 0), (other, 0), (after, 2.32)):
        set_measures(sitting, [ability], 2.28 / math.sqrt(8))
    for url in (
        reverse("class-growth", args=[after.school_class_id]),
        reverse("sitting-compare", args=[after.pk], query={"with": other.pk}),
    ):
        page = page_text(authenticated_client.get(url))
        assert "+2.32" in page
        assert "2.28 brytes" in page


def test_observed_sd_is_distinct_from_error(authenticated_client, make_sitting, booklet, page_text):
    sitting = make_sitting(booklet, [(1, 24, 12)] * 3)
    set_measures(sitting, [-2.32, 0, 2.32], 2.28)
    page = page_text(authenticated_client.get(reverse("sitting-report", args=[sitting.pk])))
    assert "√(2.32² − 2.28²)" in page
