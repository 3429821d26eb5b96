"""The parameters of graded ItemRecords, and the response model of a list of records."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import ResponseModel
from itembank.irt.graded.links import LinkFunction
from itembank.irt.registry import build_model, find_model_type
from itembank.records import ItemRecord, Provenance, find_item_error

GUESSED_THRESHOLD_GAP = 0.8  # logits between thresholds, if only their mean is guessed


def replace_parameters(
    item: ItemRecord, discrimination: float, thresholds: Sequence[float], link: LinkFunction | None
) -> ItemRecord:
    return replace(
        item,
        discrimination=float(discrimination),
        thresholds=tuple(map(float, thresholds)),
        link=link,
        difficulty=sum(thresholds) / len(thresholds),
    )


def normalize_graded_item(item: ItemRecord, link: LinkFunction) -> ItemRecord:
    """Return `item` under `link`, with thresholds shifted so that their mean is its difficulty.

    Code that changes, guesses or clears a difficulty therefore needs no case for graded items.
    """
    item = _align_thresholds(item, link)
    if error := find_item_error(item):
        raise InputError(f"{item.code}: {error}", code="invalid_item")
    return item


def _align_thresholds(item: ItemRecord, link: LinkFunction) -> ItemRecord:
    if item.difficulty is None:
        return replace(item, discrimination=None, thresholds=(), link=None)
    max_score = item.content_max_score or item.max_score
    if item.provenance is Provenance.GUESSED and len(item.thresholds) != max_score:
        thresholds = GUESSED_THRESHOLD_GAP * (np.arange(max_score) - (max_score - 1) / 2)
        # The discrimination of a Rasch item, since guesses are in logits.
        discrimination = link.scale_factor / LinkFunction.LOGISTIC.scale_factor
        item = replace(item, discrimination=discrimination, thresholds=tuple(thresholds.tolist()))
    if not item.thresholds:
        message = _(
            "{code} has one difficulty, but an item of a graded bank needs a and b1, b2… "
            "Give those, or leave the difficulty out."
        )
        raise InputError(message.format(code=item.code), "difficulty", code="missing_thresholds")
    shift = (item.difficulty or 0.0) - fmean(item.thresholds)
    if abs(shift) > 1e-9:
        item = replace(item, thresholds=tuple(threshold + shift for threshold in item.thresholds))
    return item if item.link is link else replace(item, link=link)


def resolve_link(items: Sequence[ItemRecord], default: LinkFunction | None = None) -> LinkFunction:
    """Return the one link of `items` and `default`. It is never guessed: it scales every a."""
    links = {item.link or default for item in items if item.thresholds} | {default} - {None}
    if len(links) > 1:
        message = _(
            "Parameters of the logistic model cannot be mixed with those of the normal ogive "
            "model. Keep them apart, or convert them: a logistic a is 1.702 times a normal one."
        )
        raise InputError(message, code="mixed_links")
    if not links or (link := links.pop()) is None:
        message = _(
            "The parameters do not say whether they are for the logistic or the normal ogive "
            "model. State the link, or add a column “link” that contains logistic or normal."
        )
        raise InputError(message, "link", code="missing_link")
    return link


def assign_link(items: Sequence[ItemRecord], link: LinkFunction | None) -> list[ItemRecord]:
    """Return `items` with the resolved link set on each graded item."""
    if not any(item.thresholds for item in items):
        return list(items)
    link = resolve_link(items, link)
    return [replace(item, link=link) if item.thresholds else item for item in items]


def build_item_model(
    items: Sequence[ItemRecord], link: LinkFunction | None = None
) -> ResponseModel:
    """Return the model that the parameters of `items` imply. Every item needs a difficulty."""
    model_type = find_model_type(
        is_polytomous=any(item.thresholds for item in items),
        has_discrimination=any(item.discrimination for item in items),
    )
    link = resolve_link(items, link) if model_type.has_discrimination else None
    return build_model(model_type.name, [item.parameters for item in items], link)
