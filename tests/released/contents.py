"""The user-visible contents of a database, in a form independent of its schema."""

from design.models import Booklet
from design.services.booklets import load_booklet_records
from itembank.irt.base import Estimator
from itembank.models import Bank, Image, ItemVersion
from itembank.services.item_store import load_records
from scoring.analysis.observations import estimate_measures
from scoring.models import Return, ReturnRevision


def dump_contents():
    returns = Return.objects.order_by("pk")
    return {
        "returns": [[row.pupil.name, row.easiest, row.hardest, row.score] for row in returns],
        "measures": [[row.ability, row.standard_error] for row in returns],
        "items": {str(bank.pk): dump_items(bank) for bank in Bank.objects.all()},
        "booklets": {
            booklet.code: [
                [item.code, list(item.answers)] for item in load_booklet_records(booklet)
            ]
            for booklet in Booklet._base_manager.all()
        },
        "counts": [model.objects.count() for model in (ItemVersion, Image, ReturnRevision)],
    }


def dump_items(bank):
    return [
        [item.code, item.text, list(item.answers), item.difficulty, list(item.thresholds)]
        for item in load_records(bank.items.order_by("pk"))
    ]


def recompute_measures():
    estimates = (
        estimate_measures(row.edition.model, [row.observation], Estimator(row.estimator))
        for row in Return.objects.order_by("pk")
    )
    return [[float(row.abilities[0]), float(row.standard_errors[0])] for row in estimates]
