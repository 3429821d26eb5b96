"""Convert a pasted, numbered worksheet to items, with a warning for everything omitted."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from html import escape
from itertools import groupby, zip_longest

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank import records
from itembank.formats import keys
from itembank.formats.collector import QuestionContext, UnsupportedQuestionError
from itembank.formats.html.reading import from_html
from itembank.formats.number_keys import resolve_separators
from itembank.formats.printability import find_item_print_errors
from itembank.formats.worksheet import questions
from itembank.formats.worksheet.outline import Outline, WorksheetEntry, parse_outline
from itembank.formats.worksheet.questions import ParsedQuestion, split_lettered_segments
from itembank.records import CHOICE_LETTERS, MAX_TEXT_LENGTH, ItemRecord, Kind, find_item_error

MAX_CHARACTERS = 100_000
MAX_QUESTIONS = 200
MAX_KEY_WORDS = 6  # a longer answer cannot be matched exactly, so a teacher marks it
MAX_INSTRUCTION_LENGTH = 160  # characters; longer text is a passage

_BOILERPLATE = re.compile(
    r"(?:(?:your|student|pupil|first|last) )?(?:name|date|class|period|score|total|teacher|time)"
    r"(?: allowed)?\s*(?:[:_…]|\.\.)|page \d+(?: of \d+)?$|good luck|[_=*\s-]{3,}$"
    r"|(?:(?:instructions?|directions?):\s*)?(?:please )?"
    r"(?:answer (?:all|each|every|the)\b|show (?:all|your)"
    r"|(?:circle|choose|select|tick|pick) the (?:letter|(?:correct|best|right) (?:answer|option))"
    r"|(?:explanation|feedback|rationale|pts|points):"
    r"|write your|you (?:have|may)|do not use|no calculator|read each question)",
    re.IGNORECASE,
)
_RANGE = re.compile(r"\bquestions? (\d{1,3})(?: ?(?:[-–—]|to|and|through) ?(\d{1,3}))?", re.I)
_TASK = re.compile(r"(?:work out|calculate|simplify|solve|expand|factori[sz]e|evaluate)\b", re.I)
_TRUE_OR_FALSE = re.compile(r"\btrue\s*(?:or|/|\s)\s*false\b|\bT ?/ ?F\b", re.IGNORECASE)
_LETTER_FIRST = re.compile(r"\(?([A-Za-z])(?:[.):]| [-–—(])")
_KIND_HEADING = re.compile(r"multiple.choice|true.{1,4}false|short.answer|questions$|fill in", re.I)


@dataclass(frozen=True)
class Worksheet:
    items: list[ItemRecord]  # `code` is the question's number in the worksheet
    title: str
    warnings: list[str]  # omissions and assumptions
    errors: list[str]  # these block the import


@dataclass
class _SectionContext:
    """State that the text between questions sets for the following questions."""

    topic: str = ""
    heading: str = ""
    introduction: str = ""  # an instruction or a passage
    last_number: int | None = None
    ignored_lines: list[str] = field(default_factory=list)

    def consume_lines(self, lines: list[str]) -> None:
        introduction_lines: list[str] = []
        previous_heading = ""  # ignored if another heading follows
        for line in lines:
            section = questions.SECTION.match(line)
            if _BOILERPLATE.match(line) and not _RANGE.search(line):
                self.ignored_lines.append(line)
            elif line and not any(introduction_lines) and (section or _is_heading(line)):
                name = line[section.end() :] if section else line
                self.ignored_lines.append(previous_heading)
                previous_heading = line
                self.heading, self.introduction, self.last_number = line, "", None
                if name and not _is_heading(name):
                    introduction_lines.append(name)
                is_topic = _is_heading(name) and not _KIND_HEADING.search(name)
                self.topic = " ".join(name.split())[: records.MAX_TOPIC_LENGTH] if is_topic else ""
            else:
                introduction_lines.append(line)
        if introduction := "\n".join(introduction_lines).strip():
            span = _RANGE.search(introduction)
            self.last_number = int(span[2] or span[1]) if span else None
            # A booklet renumbers its items, so the worksheet's numbers would be wrong.
            self.introduction = _RANGE.sub(_("the question"), introduction)


def read_worksheet(text: str) -> Worksheet:
    if len(text) > MAX_CHARACTERS:
        message = _("The worksheet is over {limit:,} characters long. Paste it in parts.")
        raise InputError(message.format(limit=MAX_CHARACTERS), "worksheet", code="text_too_long")
    if max(map(len, text.splitlines()), default=0) > MAX_TEXT_LENGTH:
        message = _("A line is over {limit:,} characters long. Put each question on a new line.")
        raise InputError(message.format(limit=MAX_TEXT_LENGTH), "worksheet", code="text_too_long")
    outline = parse_outline(text)
    _validate_question_count(len(outline.entries))
    warnings: list[str] = []
    context = _SectionContext()
    preamble = outline.preamble
    title = next((line for line in preamble if line and not _BOILERPLATE.match(line)), "")
    if not _is_heading(title, max_word_count=12) or questions.SECTION.match(title):
        title = ""
    context.consume_lines([line for line in preamble if not title or line != title])
    entry_items: list[tuple[WorksheetEntry, ItemRecord]] = []
    pairs = zip_longest(outline.entries, outline.entries[1:])
    for (entry, next_entry), question in zip(pairs, _parse_entries(outline, warnings), strict=True):
        if context.last_number is not None and entry.number > context.last_number:
            context.introduction = ""
        items = _build_items(f"{entry.number}{entry.part}", question, context, warnings)
        entry_items += [(entry, item) for item in items]
        if next_entry and next_entry.section != entry.section:
            context.introduction = ""
        if next_entry:
            context.consume_lines(question.trailing_lines)
        else:
            context.ignored_lines += filter(None, question.trailing_lines)
    entry_items.sort(key=lambda pair: (pair[0].section, pair[0].number))
    items = [item for _entry, item in entry_items]
    _validate_question_count(len(items))
    warnings += _build_outline_warnings(outline, context.ignored_lines + outline.unparsed_key_lines)
    _resolved, key_errors = resolve_separators(
        {index: keys.join_parts(item.answers) for index, item in enumerate(items)}
    )
    errors, message = [], _("Question {number}: {error}")
    for index, item in enumerate(items):
        causes = (find_item_error(item), key_errors.get(index), *find_item_print_errors(item, ()))
        errors += [message.format(number=item.code, error=cause) for cause in causes if cause]
    return Worksheet(items, " ".join(title.split()), warnings, errors)


def _validate_question_count(question_count: int) -> None:
    if question_count > MAX_QUESTIONS:
        message = _("The worksheet has over {limit} questions. Paste it in parts.")
        raise InputError(
            message.format(limit=MAX_QUESTIONS), "worksheet", code="too_many_questions"
        )
    if not question_count:
        raise InputError(
            _("No question was found. Number them 1., 2., 3.…"), "worksheet", code="no_questions"
        )


def _is_heading(line: str, max_word_count: int = 5) -> bool:
    is_imperative = questions.IMPERATIVE.match(line) and not line.istitle()
    is_task = is_imperative or re.search(r"\b(?:each|these|following)\b", line)
    return 0 < len(line.split()) <= max_word_count and line[-1] not in ".?:!。" and not is_task


def _match_key_to_entries(outline: Outline, warnings: list[str]) -> dict[int, str]:
    """Return answers by entry index. A repeated number matches its questions in order."""
    indices, answers = defaultdict(list), defaultdict(list)
    for index, entry in enumerate(outline.entries):
        indices[entry.number].append(index)
    for number, answer in outline.key:
        answers[number].append(answer)
    unmatched = [number for number in answers if len(answers[number]) != len(indices[number])]
    if unmatched:
        message = _("These numbers of the key match no one question, and are left out: {numbers}.")
        warnings.append(message.format(numbers=format_truncated_list(unmatched)))
    return {
        index: answer
        for number in answers.keys() - unmatched
        for index, answer in zip(indices[number], answers[number], strict=True)
    }


def _parse_entries(outline: Outline, warnings: list[str]) -> list[ParsedQuestion]:
    """Parse each entry. A marker or the other keys resolve a key that is a letter and a choice."""
    entries, answers = outline.entries, _match_key_to_entries(outline, warnings)
    pairs = enumerate(zip_longest(entries, entries[1:]))
    parsed = [questions.parse_question(*pair, answers.get(index, "")) for index, pair in pairs]
    raw_keys = {
        index: (question.answer, question.choices)
        for index, question in enumerate(parsed)
        if question.choices
    }
    letters, key_errors = keys.read_keys(raw_keys)
    for index, key_letters in letters.items():
        question = parsed[index]
        if index in key_errors:
            parsed[index] = replace(question, answer="")
            if not question.marked_letters:
                message = _("Question {number} gets no key: {reason}")
                number = f"{entries[index].number}{entries[index].part}"
                warnings.append(message.format(number=number, reason=key_errors[index]))
        elif key_letters and key_letters != _resolve_answer_letters(question):
            parsed[index] = replace(question, answer=keys.format_explicit_key(key_letters))
    return parsed


def _build_items(
    number: str, question: ParsedQuestion, context: _SectionContext, warnings: list[str]
) -> list[ItemRecord]:
    if not question.stem and not question.choices:
        message = _("Question {number} has no text, and is left out. Pictures cannot be pasted.")
        warnings.append(message.format(number=number))
        return []
    if question.conflicting_answers:
        message = _(
            "Question {number} has two answers, “{0:.40}” and “{1:.40}”, so it gets no key."
        )
        warnings.append(message.format(*question.conflicting_answers, number=number))
    prefix, answers = split_lettered_segments(question.answer)
    if not _has_subquestions(question, bool(answers) and not prefix):
        return [_build_item(number, question, context, warnings)]
    message = _("Question {number} has parts to answer, so each part is an item.")
    warnings.append(message.format(number=number))
    if question.answer and not answers:
        warnings.append(_describe_invalid_answer(number, question.answer))
    items = []
    for letter, task in zip(CHOICE_LETTERS, question.choices, strict=False):
        stem, answer = f"{question.stem}\n{task}".strip(), answers.get(letter, ("",))[0]
        part = ParsedQuestion(stem, (), (), answer, [])
        items.append(_build_item(number + letter.lower(), part, context, warnings))
    return items


def _has_subquestions(question: ParsedQuestion, has_lettered_answers: bool) -> bool:
    """Return True if a), b), c) in `question` are subquestions, not choices."""
    if not question.choices or question.marked_letters:
        return False
    if has_lettered_answers or not question.stem:
        return True
    if question.answer and _resolve_answer_letters(question):
        return False
    has_prompts = all(re.search(r"[?=_…]$|__", choice) for choice in question.choices)
    is_instruction = _TASK.match(question.stem) and not re.search(r"[\d?]", question.stem)
    return has_prompts or bool(is_instruction)


def _resolve_answer_letters(question: ParsedQuestion) -> tuple[str, ...]:
    if letters := keys.resolve_choice_letters(question.answer, question.choices):
        return letters
    match = _LETTER_FIRST.match(question.answer)
    return (keys.resolve_choice_letters(match[1], question.choices) if match else None) or ()


def _build_item(
    number: str, question: ParsedQuestion, context: _SectionContext, warnings: list[str]
) -> ItemRecord:
    is_passage = len(context.introduction) > MAX_INSTRUCTION_LENGTH or "\n" in context.introduction
    stem = question.stem if is_passage else f"{context.introduction}\n{question.stem}".strip()
    item = ItemRecord(
        number,
        text=_convert_to_markdown(stem),
        passage=_convert_to_markdown(context.introduction) if is_passage else "",
        topic=context.topic,
    )
    answer = question.answer
    if question.choices:
        letters = _resolve_answer_letters(question) if answer else question.marked_letters
        if answer and (not letters or question.marked_letters not in ((), letters)):
            letters = ()
            warnings.append(_describe_invalid_answer(number, answer))
        boolean_choices = [keys.parse_boolean_key(choice) or "" for choice in question.choices]
        if sorted(boolean_choices) == ["false", "true"] and len(letters) < 2:
            key = tuple(boolean_choices[CHOICE_LETTERS.index(letter)] for letter in letters)
            return replace(item, kind=Kind.TRUE_FALSE, answers=key)
        choices = tuple(map(_convert_to_markdown, question.choices))
        kind = keys.infer_kind(choices, letters)
        return replace(item, kind=kind, choices=choices, answers=letters)
    boolean = keys.parse_boolean_key(answer.rstrip("."))
    if _TRUE_OR_FALSE.search(f"{context.heading}\n{stem}") and (boolean or not answer):
        return replace(item, kind=Kind.TRUE_FALSE, answers=(boolean,) if boolean else ())
    answers = (" ".join(answer.split()),) if answer else ()
    kind = Kind.MARKED if len(answer.split()) > MAX_KEY_WORDS else keys.infer_open_kind(answers)
    return replace(item, kind=kind, answers=(str(boolean),) if kind is Kind.TRUE_FALSE else answers)


def _describe_invalid_answer(number: str, answer: str) -> str:
    message = _("Question {number}: the answer “{answer}” does not fit it, so it gets no key.")
    return message.format(number=number, answer=answer[:40])


def _convert_to_markdown(text: str) -> str:
    """Return `text` as Markdown. Consecutive lines with equal tab counts become a table."""
    html = ""
    for tab_count, group in groupby(text.split("\n"), lambda line: line.count("\t")):
        lines = [escape(line) for line in group]
        if tab_count and len(lines) > 1:
            rows = (line.replace("\t", "</td><td>") for line in lines)
            html += f"<table>{''.join(f'<tr><td>{row}</td></tr>' for row in rows)}</table>"
        else:
            html += "<br>".join(lines) + "<br>"
    try:
        return from_html(html, QuestionContext(lambda url: None))
    except UnsupportedQuestionError as error:
        raise InputError(
            f"“{text[:40]}”: {error}", "worksheet", code="unsupported_question"
        ) from None


def _build_outline_warnings(outline: Outline, ignored_lines: list[str]) -> list[str]:
    warnings = []
    if not outline.is_numbered:
        warnings.append(_("No numbers were found, so each paragraph is taken for a question."))
    for _section, entries in groupby(outline.entries, lambda entry: entry.section):
        numbers = {entry.number for entry in entries}
        if missing := sorted(set(range(min(numbers), max(numbers))) - numbers):
            warnings.append(
                _("The numbering skips {numbers}.").format(numbers=format_truncated_list(missing))
            )
    if quoted_lines := [
        f"“{' '.join(line.replace('_', ' ').split())[:60]}”"
        for line in ignored_lines
        if line.strip("_=*- ")
    ]:
        message = _("Left out, because they belong to no question: {lines}.")
        warnings.append(message.format(lines=format_truncated_list(quoted_lines, 20)))
    return warnings
