"""Match a name, id or email from a file to the pupils of a class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

from scoring.formats.people import Person


def normalize_name(name: str) -> str:
    """Normalise case, spacing and punctuation. "Lee, Ann" becomes "ann lee"."""
    last, _comma, first = unicodedata.normalize("NFKC", name).casefold().partition(",")
    return " ".join(re.sub(r"[.'’]", "", f"{first} {last}").replace("-", " ").split())


def is_same_name(first: str, second: str) -> bool:
    return sorted(normalize_name(first).split()) == sorted(normalize_name(second).split())


def build_namesake_labels(people: Mapping[int, Person]) -> dict[int, str]:
    """Return "name (id)" by pk for duplicate names, with an ordinal if there is no id."""
    counts, ordinals = Counter(person.name for person in people.values()), Counter[str]()
    labels = {}
    for pk, (name, code, _email) in sorted(people.items()):
        if counts[name] > 1:
            ordinals[name] += 1
            labels[pk] = f"{name} ({code or ordinals[name]})"
    return labels


class Roster:
    def __init__(self, people: Mapping[int, Person]) -> None:
        self.people, self.namesakes = people, build_namesake_labels(people)
        self._keys: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for pk, person in people.items():
            names = _build_name_keys(person.name) + _build_name_keys(self.namesakes.get(pk, ""))
            for key in _build_id_keys(person.code, person.email) + names:
                self._keys[key].append(pk)

    def get_label(self, pk: int) -> str:
        return self.namesakes.get(pk) or self.people[pk].label

    def get_export_name(self, pk: int) -> str:
        """Return the name to write beside an id column, so that `find_candidates` matches it."""
        person = self.people[pk]
        return person.name if person.code else self.get_label(pk)

    def find_candidates(self, person: Person) -> list[int]:
        """Return the pks that match `person`: one, several if ambiguous, or none."""
        name, code, email = person
        named = self._find_first_match(_build_name_keys(name))
        identified = self._find_first_match(_build_id_keys(code, email))
        if identified:
            both = [pk for pk in identified if pk in named]
            return both or identified + named  # the id says one pupil and the name another
        # Namesakes with different ids are different pupils.
        named = [pk for pk in named if not (code and self.people[pk].code)]
        if named or code:
            return named
        # A column called "person" may hold ids or emails.
        return self._find_first_match(_build_id_keys(name, name))

    def _find_first_match(self, keys: list[tuple[str, str]]) -> list[int]:
        return next((self._keys[key] for key in keys if key in self._keys), [])


def normalize_id(code: str) -> str:
    """Casefold `code` and strip leading zeros, which a spreadsheet may have dropped."""
    return code.casefold().lstrip("0")


def _build_id_keys(code: str, email: str) -> list[tuple[str, str]]:
    keys = [("id", code), ("loose id", normalize_id(code))] if code else []
    return [*keys, ("email", email.casefold())] if email else keys


def _build_name_keys(name: str) -> list[tuple[str, str]]:
    key = normalize_name(name)
    return [("name", key), ("any order", " ".join(sorted(key.split())))] if key else []
