"""Example data: the Knox Cube Test of Wright & Stone, Best Test Design (1979)."""

from importlib.resources import files

from btd_site.core.files import UserFile
from itembank.records import ItemRecord, Kind

TAP_SEQUENCES = (
    *("14", "23", "124", "134", "214", "341", "1432", "1423", "1324", "2431", "13124", "13243"),
    *("14324", "142341", "132413", "142314", "143124", "4134214"),
)


def load_knox_cube_responses() -> UserFile:
    """Return the scores of 35 children, without names, on 18 tapping sequences."""
    return UserFile("knox_cube.csv", (files(__package__) / "knox_cube.csv").read_bytes())


def build_knox_cube_items() -> list[ItemRecord]:
    return [
        ItemRecord(f"I{number:02}", Kind.MARKED, f"Tap the cubes in this order: {'–'.join(taps)}")
        for number, taps in enumerate(TAP_SEQUENCES, 1)
    ]
