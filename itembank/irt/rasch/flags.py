"""Item flags, worded for teachers. Only a KEY flag's text may contain the word "key"."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from btd_site.core.i18n import gettext as _
from itembank.irt.rasch.calibration import EstimationStatus
from itembank.irt.rasch.dif import Dif
from itembank.irt.rasch.distractors import ChoiceStatistics
from itembank.irt.rasch.item_fit import MeanSquare
from itembank.irt.responses import AdministrationDesign
from itembank.irt.scale import Scale

REVERSED_Z = -2.2
MISFIT_Z = 3.0
MAX_INFIT, MAX_OUTFIT = 1.3, 2.0


class ItemFlagType(IntEnum):
    """In order of severity. Those from EXTREME on require no change to the item."""

    KEY = 0
    DRIFT = 1
    MISFIT = 2
    DIF = 3
    DEPENDENT = 4
    UNLINKED = 5
    EXTREME = 6
    INFO = 7


@dataclass(frozen=True)
class ItemFlag:
    flag_type: Annotated[ItemFlagType, "concern"]
    text: Annotated[str, "text"]


def build_key_flag(alternative_key: ChoiceStatistics | None, rest_z: float) -> ItemFlag | None:
    if alternative_key:
        text = _("Check the key: the abler pupils prefer “{answer}”, which is marked wrong.")
        return ItemFlag(ItemFlagType.KEY, text.format(answer=alternative_key.answer[:40]))
    if rest_z < REVERSED_Z:
        text = _("Check the key: the abler pupils get this wrong more often than the weaker ones.")
        return ItemFlag(ItemFlagType.KEY, text)
    return None


def build_misfit_flag(infit: MeanSquare | None, outfit: MeanSquare | None) -> ItemFlag | None:
    if infit and infit.value > MAX_INFIT and infit.z > MISFIT_Z:
        text = _(
            "Misfit: it tells abler from weaker pupils poorly. See whether the wording is unclear, "
            "or it tests something else."
        )
    elif outfit and outfit.value > MAX_OUTFIT and outfit.z > MISFIT_Z + 1:
        text = _(
            "Misfit: weak pupils got it right, or able pupils wrong, surprisingly often. See "
            "whether it can be guessed, or holds a trap."
        )
    else:
        return None
    return ItemFlag(ItemFlagType.MISFIT, text)


def build_drift_flag(logits: float, scale: Scale) -> ItemFlag:
    text = (
        _("Drift: about {amount} {unit} harder for these pupils than the bank says.")
        if logits > 0
        else _("Drift: about {amount} {unit} easier for these pupils than the bank says.")
    ).format(amount=scale.format_distance(abs(logits)), unit=scale.unit.plural)
    advice = _("See whether its wording or its teaching has changed.")
    return ItemFlag(ItemFlagType.DRIFT, f"{text} {advice}")


def build_dif_flag(grouping: str, dif: Dif) -> ItemFlag:
    easier, harder = (dif.reference, dif.focal)[:: 1 if dif.favours_reference else -1]
    text = _(
        "At equal ability, it is much easier for “{easier}” than for “{harder}” ({grouping}). "
        "See whether it is fair to both."
    )
    return ItemFlag(ItemFlagType.DIF, text.format(easier=easier, harder=harder, grouping=grouping))


def build_dependence_flag(other_codes: str) -> ItemFlag:
    text = _(
        "Goes hand in hand with {others}: one may give the other away. Keep them in separate tests."
    )
    return ItemFlag(ItemFlagType.DEPENDENT, text.format(others=other_codes))


def build_status_flag(status: EstimationStatus) -> ItemFlag | None:
    easy = _("It has no estimate: try it on weaker pupils.")
    hard = _("It has no estimate: try it on abler pupils.")
    unlinked = _("It has no estimate: give it to more pupils, together with some of them.")
    sentences = {
        EstimationStatus.ANCHORED: [_("Anchored.")],
        EstimationStatus.NOT_TAKEN: [_("Nobody took it.")],
        EstimationStatus.ALL_CORRECT: [_("Extreme: everyone got it right."), easy],
        EstimationStatus.ALL_INCORRECT: [_("Extreme: everyone got it wrong."), hard],
        EstimationStatus.TOO_EASY: [_("Extreme: nobody failed it and passed a harder item."), easy],
        EstimationStatus.TOO_HARD: [
            _("Extreme: nobody passed it and failed an easier item."),
            hard,
        ],
        EstimationStatus.UNLINKED: [_("Not linked to the other items."), unlinked],
    }.get(status)
    flag_type = {
        EstimationStatus.ANCHORED: ItemFlagType.INFO,
        EstimationStatus.NOT_TAKEN: ItemFlagType.INFO,
        EstimationStatus.UNLINKED: ItemFlagType.UNLINKED,
    }.get(status, ItemFlagType.EXTREME)
    return ItemFlag(flag_type, " ".join(sentences)) if sentences else None


def describe_method(design: AdministrationDesign) -> str:
    return {
        AdministrationDesign.FIXED: _(
            "Conditional maximum likelihood, because the pupils did not choose their items. It "
            "assumes nothing about how ability is spread."
        ),
        AdministrationDesign.SELF_TAILORED: _(
            "Marginal maximum likelihood with ability regressed on the starting item, because the "
            "pupils chose where to start and stopped by their answers. Other methods would "
            "stretch or shrink the scale."
        ),
        AdministrationDesign.ADAPTIVE: _(
            "Marginal maximum likelihood, because a pupil's answers decided which items came "
            "next. Conditional estimates would stretch the scale."
        ),
    }[design]
