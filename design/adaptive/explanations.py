"""Text that the simulator's page and `btd tailor` share. It does not import Django."""

from collections.abc import Sequence

from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.irt.graded.model import Graded

MAX_LISTED_ITEMS = 60


def describe_items(codes: Sequence[str], model: Graded) -> str:
    """List the item ids, each with its score range if any item of `model` is graded."""
    if model.max_scores.max() == 1:
        return _("Item ids: {items}.").format(items=format_truncated_list(codes, MAX_LISTED_ITEMS))
    labels = map("{} (0–{})".format, codes, model.max_scores, strict=True)
    message = _("Item ids, with their scores: {items}.")
    return message.format(items=format_truncated_list(labels, MAX_LISTED_ITEMS))


def explain_splitting(model: Graded, test_length: int) -> list[str]:
    """Return sentences on why a dichotomized adaptive test can have the larger error."""
    if model.max_scores.max() == 1:
        return []
    sentences = [
        _(
            "After the first item, these tailored tests mark each item only right or wrong, which "
            "loses part of what its grades tell. A fixed test in all grades keeps it all, so it "
            "is more precise unless a better choice of items makes up for the loss."
        )
    ]
    if test_length >= len(model):
        message = _(
            "Here every pupil works all {count} items, so tailoring changes only their order "
            "and where each is split."
        )
        sentences.append(message.format(count=len(model)))
    return sentences
