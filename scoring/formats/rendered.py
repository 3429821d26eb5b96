"""Match the plain text that another program shows for a question or a choice to our item."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from btd_site.core.markup.nodes import Node
from btd_site.core.markup.parsing import parse_markup
from btd_site.core.numerals import is_number, parse_number, serialize_number
from itembank.formats.responses.answers import relabel_codes
from itembank.formats.responses.marks import normalize_code
from itembank.irt.responses import CategoricalColumn
from itembank.records import CHOICE_LETTERS, ItemRecord

# Formula delimiters, a list's bullet, a quotation's prefix, a horizontal rule, spaces and emphasis.
_FORMATTING = re.compile(r"\\[()\[\]]|\$\$|(?<=\t)\* |(?<=\n)> |-{20,}|[\s_]")
_BLOCKS = frozenset({"p", "br", "li", "td", "th", "pre"})


@lru_cache(maxsize=4096)
def render_text(markdown: str) -> str:
    r"""As Moodle summarises it: _emphasis_, STRONG, [a picture's description] and \(formula\)."""
    return " ".join(_render_nodes(parse_markup(markdown)).split())


def _render_nodes(nodes: Sequence[Node | str]) -> str:
    return "".join(map(_render_node, nodes))


def _render_node(node: Node | str) -> str:
    match node:
        case str():
            return node
        case Node("img", attributes):
            return f"[{attributes['alt']}]"
        case Node("math", attributes):
            return rf"\({attributes['alttext']}\)"
        case Node("em", _, children):
            return f"_{_render_nodes(children)}_"
        case Node("strong", _, children):
            return _render_nodes(children).upper()
    return _render_nodes(node.children) + " " * (node.tag in _BLOCKS)


def normalize_text(text: str) -> str:
    """Ignore case, spacing, formatting signs and a spreadsheet's rewriting of a number."""
    if is_number(text):
        return serialize_number(parse_number(text))
    return _FORMATTING.sub("", unicodedata.normalize("NFC", text)).casefold()


def match_choices(item: ItemRecord, cell: str) -> str | None:
    """The letters, as in "A, C", of the choices whose texts `cell` lists. None if it does not."""
    if letter := _match_choice(item, cell):
        return letter
    for separator in ";,":
        parts = cell.split(separator)
        letters: list[str] = []
        max_span = 1 + max((choice.count(separator) for choice in item.choices), default=0)
        while parts and len(letters) < len(item.choices):
            # The longest run first, since a choice may contain the separator.
            for span in range(min(max_span, len(parts)), 0, -1):
                if letter := _match_choice(item, separator.join(parts[:span])):
                    letters.append(letter)
                    del parts[:span]
                    break
            else:
                break
        if not parts:
            return ", ".join(sorted(letters))
    return None


def _match_choice(item: ItemRecord, text: str) -> str | None:
    """Exact text first: choices may differ only in case, spacing or emphasis."""
    exact = " ".join(text.split())
    choices = dict(zip(CHOICE_LETTERS, map(render_text, item.choices), strict=False))
    letters = [letter for letter, choice in choices.items() if choice == exact]
    if not letters and (normalized := normalize_text(text)):
        letters = [key for key, choice in choices.items() if normalize_text(choice) == normalized]
    return letters[0] if len(letters) == 1 else None


def is_letters(item: ItemRecord, cell: str) -> bool:
    """Whether `cell` can be read as letters of the item's choices, as in "b" or "A; C"."""
    valid_letters = set(CHOICE_LETTERS[: len(item.choices)])
    return set(re.split(r"[\s,;]+", cell.upper())) <= valid_letters


def convert_choices(
    items: Mapping[str, ItemRecord],
    columns: Mapping[str, CategoricalColumn],
    are_texts: bool = False,
    ignored: Collection[str] = (),
) -> dict[str, CategoricalColumn]:
    """Replace choices' texts by their letters. `items` and `columns` are keyed by label.

    A cell such as "C" may be either. It is a text if `are_texts`, or if every choice in the file
    can be a text and some cannot be letters. Cells whose code is in `ignored` stay as they are.
    """
    letters = {
        (label, cell): match_choices(items[label], cell)
        for label, column in columns.items()
        if items[label].choices
        for cell in column.labels
        if cell and normalize_code(cell) not in ignored
    }
    ambiguous = [(label, cell) for label, cell in letters if is_letters(items[label], cell)]
    are_texts = are_texts or (len(ambiguous) < len(letters) and all(letters.values()))
    if not (are_texts and all(letters[key] for key in ambiguous)):
        letters |= dict.fromkeys(ambiguous)
    return {
        label: relabel_codes(
            column.codes, [letters.get((label, cell)) or cell for cell in column.labels]
        )
        for label, column in columns.items()
    }


class QuestionIndex:
    """Finds items by Moodle's summary: the wording, then a colon and the choices in any order."""

    def __init__(self, items: Mapping[str, ItemRecord]) -> None:
        self._items = items
        self._labels: defaultdict[str, list[str]] = defaultdict(list)
        for label, item in items.items():
            text = render_text(item.text)
            stems = {normalize_text(text), normalize_text(render_text(item.passage) + text)}
            for stem in stems - {""}:
                self._labels[stem].append(label)

    def find_label(self, summary: str) -> str | None:
        """None unless exactly one item matches."""
        labels = set(self._labels.get(normalize_text(summary), ()))
        for colon in re.finditer(r":\s", summary):
            for label in self._labels.get(normalize_text(summary[: colon.start()]), ()):
                item = self._items[label]
                every_letter = ", ".join(CHOICE_LETTERS[: len(item.choices)])
                if not item.choices or match_choices(item, summary[colon.end() :]) == every_letter:
                    labels.add(label)
        return labels.pop() if len(labels) == 1 else None
