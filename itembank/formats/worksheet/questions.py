"""Parse one worksheet entry into its stem, choices, answer and trailing lines."""

import re
from dataclasses import dataclass, replace

from itembank.formats.worksheet.outline import GAP, WorksheetEntry

_ANSWER_WORD = (
    r"(?:(?:correct|right) )?"
    r"(?:answers?|ans|solution|key|correct|réponse|respuesta|antwort|ответ|الإجابة)"
)
_ANSWER_LINE = re.compile(
    rf"(?:{_ANSWER_WORD}(?: ?[:=]|\.(?=\s)| [-–—](?= )|(?=\s*[_….]{{3}}))|答案[:：])\s*(.*)", re.I
)
_ANSWER_AT_END = re.compile(
    rf"\s[(\[]{_ANSWER_WORD} ?[:=] ?(.{{0,100}})[)\]]$"
    r"|(?<=[?.=_\t])\s*(?:answer|ans) ?[:=] ?(.*)$",
    re.I,
)
_RULED_LINE = re.compile(r"[_….\s-]{4,}|[_…]+")  # an answer line
_BLANK = re.compile(r"_{2}|…|\.{4}")
_MARKS = re.compile(r"\s?[(\[]\d{1,2} ?(?:marks?|points?|pts?)\.?[)\]]", re.IGNORECASE)
_LABEL = r"(?:• )?(?P<star>\*)?[(（]?(?P<letter>[A-Ja-j])(?P<close>\.\)|[)）．、]|\.(?![a-z]\.))"
_DELIMITED_LABEL = re.compile(rf"(?:^|{GAP}){_LABEL}", re.MULTILINE)
_ANY_LABEL = re.compile(rf"(?<!\S){_LABEL}(?=\s)")
_CORRECT_MARKER = re.compile(
    r"^\*(?=[^*]+$)|(?<!\*)\s?(?:\*|[✓✔]|\((?:correct|right)\))$", re.IGNORECASE
)
SECTION = re.compile(
    r"(?:(?i:(?:section|part|unit|chapter|topic) (?:\d{1,2}|[a-z]|[ivx]+))\b|[IVX]{1,4}\.(?=\s))"
    r"[\s:.)–—-]*"
)
IMPERATIVE = re.compile(
    r"(?:work out|calculate|simplify|solve|expand|factori[sz]e|evaluate|add|subtract|multiply"
    r"|divide|write|round|find|convert|complete|fill in|circle|underline"
    r"|translate|spell|estimate)\b",
    re.IGNORECASE,
)
# Choices are lettered in these alphabets too.
_LATIN_LETTERS = dict(zip("абвгдαβγδεأبجد", "abcdeabcdeabcd", strict=True))
_NON_LATIN_LABEL = re.compile(rf"(?:^\(?|(?<=\t)|(?<=  ))([{''.join(_LATIN_LETTERS)}])[.)] ", re.I)
_INSTRUCTION = re.compile(
    r"(?:instructions?|directions?):|.{0,200}\bquestions? \d|read (?:the|this) "
    r"|.{0,100}\b(?:each|these|the following)\b[^?]{0,100}$|true or false\W{0,2}$",
    re.IGNORECASE,
)
_HEADING = re.compile(r"[^\W\d_a-z][^\W\d_]+(?: (?:[^\W\d_]+|&)){0,3}")


@dataclass(frozen=True)
class ParsedQuestion:
    stem: str
    choices: tuple[str, ...]
    marked_letters: tuple[str, ...]
    answer: str
    trailing_lines: list[str]  # a heading, instruction or passage for the following questions
    conflicting_answers: tuple[str, str] | None = None


def parse_question(
    entry: WorksheetEntry, next_entry: WorksheetEntry | None, key_answer: str
) -> ParsedQuestion:
    """Return the parsed `entry`. `key_answer` is its answer in the worksheet's key section."""
    lines = [
        _NON_LATIN_LABEL.sub(lambda label: f"{_to_latin(label[1])}) ", text) for text in entry.lines
    ]
    is_section_end = next_entry is None or next_entry.section != entry.section
    question = _parse_lines(lines, next_entry, is_section_end)
    if entry.part:
        key_answer = re.sub(rf"^{entry.part}[.)]\s*", "", key_answer)
    answers = (question.answer, key_answer)
    if lines != entry.lines and question.choices:
        answers = (_to_latin(question.answer), _to_latin(key_answer))
    if all(answers) and answers[0].casefold() != answers[1].casefold():
        return replace(question, answer="", marked_letters=(), conflicting_answers=answers)
    return replace(question, answer=answers[0] or answers[1])


def _to_latin(letter: str) -> str:
    return _LATIN_LETTERS.get(letter.lower().strip(".()"), letter)


def _parse_lines(
    lines: list[str], next_entry: WorksheetEntry | None, is_section_end: bool
) -> ParsedQuestion:
    body: list[str] = []
    answer, has_answer_line, has_choices = "", False, False
    for index, raw in enumerate(lines):
        line = _MARKS.sub("", raw).strip()
        if match := _ANSWER_LINE.fullmatch(line) if index else None:
            answer, has_answer_line = _clean_answer(match[1]) or answer, True
        elif index and re.fullmatch(r"A: .*", line) and not any(text[:2] == "B:" for text in lines):
            answer, has_answer_line = _clean_answer(line[3:]), True
        elif _RULED_LINE.fullmatch(line):
            continue
        elif (
            line
            and any(body)
            and not _DELIMITED_LABEL.match(line)
            and (
                has_answer_line
                or SECTION.match(line)
                or (has_choices and (not body[-1] or line[0].isupper()))
                or (next_entry and _starts_next_block(line, body, next_entry, is_section_end))
            )
        ):
            return _build_question(body, answer, lines[index:])
        else:
            if match := _ANSWER_AT_END.search(line):
                answer, line = _clean_answer(match[1] or match[2] or ""), line[: match.start()]
            has_choices = has_choices or bool(_DELIMITED_LABEL.match(line) and index)
            body.append(line)
    return _build_question(body, answer, [])


def _clean_answer(answer: str) -> str:
    """Return `answer` stripped, or "" if it contains a blank, such as "______ cm"."""
    return "" if _BLANK.search(answer) else answer.strip()


def _starts_next_block(
    line: str, body: list[str], next_entry: WorksheetEntry, is_section_end: bool
) -> bool:
    """Return True if `line` starts a paragraph that introduces the following questions."""
    previous_line = next(text for text in reversed(body) if text)
    if body[-1] or previous_line.endswith(":") or line.endswith("?"):
        return False
    is_complete = previous_line.endswith(("?", "=", "_")) or is_section_end
    if _INSTRUCTION.match(line):
        return is_complete or not any(text.endswith(".") for text in body)
    if IMPERATIVE.match(line):
        next_stem = next_entry.lines[0]
        return bool(next_stem) and len(re.findall(r"[^\W\d_]{2,}", next_stem)) < 2
    return is_complete and bool(_HEADING.fullmatch(line))


def _build_question(body: list[str], answer: str, trailing_lines: list[str]) -> ParsedQuestion:
    text = "\n".join(body).strip()
    stem, labelled = split_lettered_segments(text)
    choices = tuple(segment for segment, _ in labelled.values())
    marked = tuple(
        letter
        for letter, (segment, has_asterisk) in labelled.items()
        if has_asterisk or _CORRECT_MARKER.search(segment)
    )
    if len(marked) == len(choices):  # the asterisks are part of the choices
        return ParsedQuestion(stem, choices, (), answer, trailing_lines)
    choices = tuple(_CORRECT_MARKER.sub("", choice).strip() for choice in choices)
    return ParsedQuestion(stem, choices, marked, answer, trailing_lines)


def split_lettered_segments(text: str) -> tuple[str, dict[str, tuple[str, bool]]]:
    """Return the text before "a)", and by letter each (segment, label has an asterisk)."""
    delimited = _select_unordered_labels(list(_DELIMITED_LABEL.finditer(text)))
    for labels in (delimited, _select_sequential_labels(list(_ANY_LABEL.finditer(text)))):
        ends = [label.start() for label in labels[1:]] + [len(text)]
        segments = {
            label["letter"].upper(): (
                " ".join(text[label.end() : end].split()).rstrip(",;"),
                bool(label["star"]),
            )
            for label, end in zip(labels, ends, strict=False)
        }
        if len(segments) > 1 and all(segment.strip(".?") for segment, _ in segments.values()):
            return text[: labels[0].start()].strip(), dict(sorted(segments.items()))
    return text, {}


def _select_unordered_labels(labels: list[re.Match[str]]) -> list[re.Match[str]]:
    """Return the `labels` from the last A if none is missing. Two columns give A, C, B, D."""
    starts = [index for index, label in enumerate(labels) if label["letter"] in "Aa"]
    labels = labels[starts[-1] :] if starts else []
    letters = sorted(label["letter"].upper() for label in labels)
    return labels if letters == list("ABCDEFGHIJ"[: len(letters)]) else []


def _select_sequential_labels(labels: list[re.Match[str]]) -> list[re.Match[str]]:
    """Return the longest run a, b, c… of `labels`. "A. … B." may be prose, so "." needs three."""
    longest_run: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    for label in labels:
        if label["letter"] in "Aa" and len(run) < 3:
            run = [label]
        elif run and ord(label["letter"]) == ord(run[-1]["letter"]) + 1:
            run = [*run, label] if label["close"] == run[0]["close"] else run
        longest_run = run if len(run) >= len(longest_run) else longest_run
    min_length = 3 if longest_run and longest_run[0]["close"] == "." else 2
    return longest_run if len(longest_run) >= min_length else []
