"""The three item sets of Fumiko Samejima, Graded Response Model of the Latent Trait Theory and
Tailored Testing (1975): her Tables 2, 3 and 4. All follow the normal ogive model."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from btd_site.core.files import UserFile
from itembank.formats.spreadsheet.reading import read_bank_table
from itembank.irt.graded.links import LinkFunction
from itembank.records import ItemRecord


@cache
def load_samejima_items(name: str) -> tuple[ItemRecord, ...]:
    file = UserFile(f"{name}.csv", (files(__name__) / f"{name}.csv").read_bytes())
    return tuple(replace(item, link=LinkFunction.NORMAL) for item in read_bank_table(file).items)
