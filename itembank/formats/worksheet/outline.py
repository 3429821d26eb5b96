"""Split a pasted worksheet into numbered entries and a trailing answer key."""

import re
from dataclasses import dataclass

GAP = r"(?:\t|  )"  # a tab or a run of spaces, as normalized by `split_lines`
_LINE_END = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\xad\u200b\u200e\u200f\ufeff]")
_SPACE = re.compile(r"[^\S\t]")
# Word's bullets and tick boxes. Private-use code points are from Symbol and Wingdings.
_BULLET = re.compile(r"^[•◦▪○☐□\uf0b7\uf0a7\uf0a8\uf06f]\s*")
# Markdown's bold type, headings and dashes, as chat programs write a quiz.
_MARKDOWN = re.compile(
    r"(?<![\w*])\*\*(?=[^\s*])([^*]+)\*\*|^#{1,4} (?=\D)|^- (?=\(?[A-Ha-h][.)] )"
)
_NUMBER = re.compile(
    r"(?:_{2,}\s?)?"  # a line for the pupil's letter
    r"(?:(?:q|qn|qu|question|problem|exercise|item|no|#)\.? ?(?P<named>\d{1,3})(?![.,]?\d)"
    r"(?:(?P<part>[a-h])(?=[.)]))?(?: ?[.):]| [-–—](?= ))?"
    r"|[(（\[]?(?P<plain>\d{1,3})(?:(?P<plain_part>[a-h])(?=[.)]\s))?"
    r"(?:\.\)|[)）\]、．]|\.(?![\d.])|:(?=\s)|(?=\t)| ?[-–—](?=\s+[^\W\d_]{2})))\s*",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(r"(?P<plain>\d{1,3})(?P<named>) +(?=\S)")
_NEXT_COLUMN = re.compile(GAP + r"(?=(?:Q\d{1,3}[.):]?|\(?\d{1,3}[.)])\s+\S)")
_KEY_HEADING = re.compile(
    r"(?:[^\t?]{0,80}?[-–—:(] ?|[^\t?.]{0,80} (?=answer key))?\W{0,5}(?:teacher.?s? )?"
    r"(?:answer ?(?:key|sheet)|"
    r"réponses|respuestas|lösungen|ответы"
    r"|(?:correct )?answers|solutions|key|mark(?:ing)? (?:scheme|key))"
    r"(?: ?\([^()]{0,40}\)| (?:[-–—]|to|for) [^\d\s][^\t]{0,60})?[\s:.)*=_–—-]{0,40}"
    r"(?P<rest>(?:Q|\()?1(?!\d).*)?",
    re.IGNORECASE,
)
_KEY_NUMBER = (
    r"(?i:q|question ?)?\(?({})(?:\.\)|\)|[.:](?!\d)| ?[=–-](?!\d)|(?=\t|[A-Za-z]\b)|{})\s*"
)
_SHORT_ANSWER = re.compile(r"[a-h]|true|false|[-−]?[\d.,/]+", re.IGNORECASE)
MAX_NUMBERING_GAP = 10


@dataclass(frozen=True)
class WorksheetLine:
    text: str
    indent: int = 0


@dataclass
class WorksheetEntry:
    number: int
    section: int  # incremented when the numbering restarts
    lines: list[str]
    part: str = ""  # the a of 3a


@dataclass(frozen=True)
class Outline:
    preamble: list[str]
    entries: list[WorksheetEntry]
    key: list[tuple[int, str]]
    unparsed_key_lines: list[str]
    is_numbered: bool = True


def split_lines(text: str) -> list[WorksheetLine]:
    lines = []
    for raw in _LINE_END.split(text):
        spaced = _SPACE.sub(" ", _INVISIBLE.sub("", raw))
        normalized = re.sub(r"\s{2,}", lambda run: "\t" if "\t" in run[0] else "  ", spaced.strip())
        indent = len(spaced[: len(spaced) - len(spaced.lstrip())].expandtabs(4))
        lines.append(WorksheetLine(_BULLET.sub("• ", _MARKDOWN.sub(r"\1", normalized)), indent))
    return lines


def parse_outline(text: str) -> Outline:
    lines, key_lines = _split_key_section(split_lines(text))
    preamble, entries = _parse_entries(lines, _NUMBER)
    if not entries:
        preamble, entries = _parse_entries(lines, _BARE_NUMBER, strict=True)
        if len(entries) < 2:
            return Outline([], _split_paragraphs(lines), *_parse_key(key_lines), is_numbered=False)
    if not key_lines and (key := _find_untitled_key(entries)):
        return Outline(preamble, [entry for entry in entries if entry.section == 0], key, [])
    return Outline(preamble, entries, *_parse_key(key_lines))


def _split_key_section(lines: list[WorksheetLine]) -> tuple[list[WorksheetLine], list[str]]:
    """Return (question lines, key lines). A heading starts the key only if answer 1 follows it."""
    nonblank = [index for index, line in enumerate(lines) if line.text]
    for position, index in enumerate(nonblank[1:], start=1):
        if not (heading := _KEY_HEADING.fullmatch(lines[index].text)):
            continue
        if _NUMBER.match(lines[index].text) or not _contains_question(lines[:index]):
            continue
        rest = [heading["rest"]] if heading["rest"] else []
        first_lines = rest or [lines[row].text for row in nonblank[position + 1 : position + 4]]
        first = next(filter(None, map(_match_key_number, first_lines)), None)
        if first and int(first[1]) <= _find_first_number(lines):
            return lines[:index], rest + [line.text for line in lines[index + 1 :] if line.text]
    return lines, []


def _find_first_number(lines: list[WorksheetLine]) -> int:
    match = next(filter(None, (_NUMBER.match(line.text) for line in lines)), None)
    return _get_number(match) if match else 1


def _get_number(match: re.Match[str]) -> int:
    return int(match["named"] or match["plain"])


def _get_part_letter(match: re.Match[str]) -> str:
    groups = match.groupdict()
    return (groups.get("part") or groups.get("plain_part") or "").lower()


def _contains_question(lines: list[WorksheetLine]) -> bool:
    return any(_NUMBER.match(line.text) or line.text.endswith("?") for line in lines)


def _parse_entries(
    lines: list[WorksheetLine], pattern: re.Pattern[str], strict: bool = False
) -> tuple[list[str], list[WorksheetEntry]]:
    preamble: list[str] = []
    entries: list[WorksheetEntry] = []
    style, indent, max_number, sublist = "", 0, 0, None
    matches = [pattern.match(line.text) for line in lines]
    upcoming = [_get_number(match) for match in reversed(matches) if match]
    for line, match in zip(lines, matches, strict=True):
        number = upcoming.pop() if match else 0
        line_style = re.sub(r"\d+[a-h]?|_", "", match[0]).strip().lower() if match else ""
        is_same_style = line_style == style and line.indent <= indent + 2
        if not match or not entries:
            starts_entry = bool(match) and (number == 1 or not strict)
        elif not is_same_style and (number == 1 or sublist == (line_style, number - 1)):
            starts_entry, sublist = False, (line_style, number)  # a list inside a question
        else:
            expected = entries[-1].number + 1
            is_wrapped_line = number > expected and upcoming[-1:] == [expected]
            is_in_range = (
                is_same_style and not strict and 0 < number <= max_number + MAX_NUMBERING_GAP
            )
            starts_entry = number == expected or (is_in_range and not is_wrapped_line)
        if not match or not starts_entry:
            (entries[-1].lines if entries else preamble).append(line.text)
            continue
        part = _get_part_letter(match)
        section = entries[-1].section + (number == 1 and part <= "a") if entries else 0
        style, indent, sublist = line_style, line.indent, None
        max_number = 0 if number == 1 else max_number
        for entry_number, text in _split_columns(line.text, pattern):
            entries.append(WorksheetEntry(entry_number, section, [text], part))
            max_number = max(max_number, entry_number)
    return preamble, entries


def _split_columns(text: str, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
    """Return (number, text) for each question in a line such as "1. 3 + 4    2. 5 + 6"."""
    columns: list[tuple[int, str]] = []
    for cell in _NEXT_COLUMN.split(text):
        match = pattern.match(cell + "\t")
        number = _get_number(match) if match else 0
        if match and (not columns or (number > columns[-1][0] and columns[-1][1])):
            columns.append((number, cell[match.end() :]))
        elif columns:
            columns[-1] = (columns[-1][0], f"{columns[-1][1]}  {cell}".strip())
    return columns


def _split_paragraphs(lines: list[WorksheetLine]) -> list[WorksheetEntry]:
    """Return one entry per paragraph, since copying often drops automatic numbering."""
    text = "\n".join(line.text.removeprefix("• ") for line in lines).strip()
    blocks = re.split(r"\n{2,}" if "\n\n" in text else r"\n(?!\(?[A-Ha-h][.)]\s|Ans)", text)
    return [
        WorksheetEntry(index, 0, block.split("\n"))
        for index, block in enumerate(blocks, start=1)
        if block
    ]


def _match_key_number(text: str) -> re.Match[str] | None:
    return re.match(_KEY_NUMBER.format(r"\d{1,3}", r"(?= )"), text)


def _parse_key(lines: list[str]) -> tuple[list[tuple[int, str]], list[str]]:
    key: list[tuple[int, str]] = []
    unparsed_lines = []
    for line in lines:
        if not (match := _match_key_number(line)):
            if key and line.lstrip("(")[:1].islower():  # a part, or a sentence that wraps
                key[-1] = (key[-1][0], f"{key[-1][1]}\n{line}")
            else:
                unparsed_lines.append(line)
        while match:
            number, rest = int(match[1]), match.string[match.end() :]
            # Answers have numbers too, so within a line only the next number starts an entry.
            pattern = r"(?<=[\s,;])" + _KEY_NUMBER.format(number + 1, r"(?= [A-Ha-h]\b)")
            next_key, column = re.search(pattern, rest), _NEXT_COLUMN.search(rest)
            end = next_key.start() if next_key else len(rest)
            end = min(end, column.end()) if column else end
            key.append((number, rest[:end].strip(" \t,;")))
            match = _match_key_number(rest[end:])
    return key, unparsed_lines


def _find_untitled_key(entries: list[WorksheetEntry]) -> list[tuple[int, str]]:
    """Return the key if later sections repeat the question numbers with only short answers."""
    questions = [entry for entry in entries if entry.section == 0]
    rest = [
        f"{entry.number}. {line}" if index == 0 else line
        for entry in entries[len(questions) :]
        for index, line in enumerate(entry.lines)
        if line
    ]
    key, unparsed_lines = _parse_key(rest)
    if unparsed_lines or all(_SHORT_ANSWER.fullmatch(entry.lines[0]) for entry in questions):
        return []
    numbers = sorted(entry.number for entry in questions)
    has_short_answers = all(_SHORT_ANSWER.fullmatch(answer) for _, answer in key)
    return key if has_short_answers and sorted(number for number, _ in key) == numbers else []
