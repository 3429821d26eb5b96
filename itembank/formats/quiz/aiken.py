"""Aiken: a question, lettered choices, and a line 'ANSWER: B'."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from itembank import records
from itembank.formats import keys
from itembank.formats.collector import QuestionCollector, QuestionContext, UnsupportedQuestionError
from itembank.formats.html.reading import from_plain
from itembank.records import CHOICE_LETTERS, BankContents, ItemRecord

_ANSWER = re.compile(r"answer\s*:(.*)", re.IGNORECASE)
_CHOICE = re.compile(r"\(?([A-Za-z])[.)](.*)")


@dataclass
class _AikenEntry:
    line_number: int
    stem: list[str] = field(default_factory=list)
    choices: list[tuple[str, str]] = field(default_factory=list)
    key: str | None = None


def read_aiken(file: UserFile) -> BankContents:
    collector = QuestionCollector(file)
    entries = list(islice(_iter_entries(file.decode_lines()), records.MAX_BANK_ITEMS + 1))
    records.validate_item_count(len(entries), file.name)
    for entry in entries:
        location = _("Line {line}").format(line=entry.line_number)
        with collector.collect_question(location) as question:
            question.item = _parse_item(entry, question)
    return collector.build_contents()


def _iter_entries(lines: list[str]) -> Iterator[_AikenEntry]:
    entry, is_after_blank = None, False
    for line_number, line in enumerate(map(str.strip, lines), start=1):
        if not line:
            is_after_blank = True
            continue
        answer, choice = _ANSWER.fullmatch(line), _CHOICE.fullmatch(line)
        if choice and choice[1] not in "Aa" and not (entry and entry.choices):
            choice = None  # "E. coli is…" starts a question
        is_stem = not answer and not choice
        if entry and (
            (is_stem and entry.choices) or (is_after_blank and (is_stem or not entry.stem))
        ):
            yield entry
            entry = None
        entry, is_after_blank = entry or _AikenEntry(line_number), False
        if answer:
            entry.key = answer[1].strip()
            yield entry
            entry = None
        elif choice:
            entry.choices.append((choice[1].upper(), choice[2].strip()))
        else:
            entry.stem.append(line)
    if entry:
        yield entry


def _parse_item(entry: _AikenEntry, question: QuestionContext) -> ItemRecord:
    if not entry.stem:
        raise UnsupportedQuestionError(_("no question text precedes its choices or its ANSWER."))
    if entry.key is None:
        raise UnsupportedQuestionError(
            _("“{stem}” has no ANSWER line.").format(stem=entry.stem[0][:40])
        )
    if "".join(letter for letter, _text in entry.choices) != CHOICE_LETTERS[: len(entry.choices)]:
        raise UnsupportedQuestionError(_("its choices are not lettered A, B, C… in order."))
    choices = [text for _letter, text in entry.choices]
    letters = keys.resolve_choice_letters(entry.key, choices)
    if not letters:
        raise UnsupportedQuestionError(_("its ANSWER names none of the choices."))
    stem, *texts = (from_plain(text, question) for text in ("\n".join(entry.stem), *choices))
    return ItemRecord("", keys.infer_kind(choices, letters), stem, tuple(texts), letters)
