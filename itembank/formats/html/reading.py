"""Convert imported HTML and plain text to item text: Markdown with $LaTeX$.

Only text, formulas, tables and sanitized images are retained, so no imported content is executable.
"""

import re
from collections.abc import Iterable
from html import escape
from itertools import chain, product
from string import ascii_lowercase, ascii_uppercase
from xml.etree.ElementTree import Element

lazy from markdown_it import MarkdownIt

from btd_site.core.i18n import gettext as _
from itembank.formats.collector import QuestionContext, UnsupportedQuestionError
from itembank.formats.html import mathml
from itembank.formats.html.tree import parse_html

BLANK = "_____"

# Control characters mark a line's structure until its text has been escaped.
_BREAK, _FRAGMENT_START, _FRAGMENT_END = "\x01", "\x02", "\x03"
_EMPHASES = {"**": ("\x04", "\x05"), "*": ("\x06", "\x07")}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08]")
_PLACEHOLDER = re.compile(f"{_FRAGMENT_START}([0-9]+){_FRAGMENT_END}")
_FORMULA = re.compile(
    r"\\\((?P<bracketed>(?:(?!\\\().)+?)\\\)"
    r"|\\\[(?P<display>(?:(?!(?<!\\)\\\[).)+?)\\\]"
    r"|\$\$(?P<doubled>[^$]+)\$\$"
    # "$x$" and "$ 1 \neq 0 $" are formulas; "$5 or $6" is not.
    r"|(?<![\d\\])\$(?P<dollars>(?![\s)])[^$\x01-\x08]+(?<!\s)"
    r"|(?=[^$]*\\[a-z])[^$\x01-\x08]+)\$(?!\d)"
)
_NEEDS_ESCAPE = re.compile(r"[$`]|(?<! )\*|\*(?! )|\\(?![^\W_]| )|!(?=\[)|&(?=#?\w+;)")
_BLOCK_START = re.compile(r"^(?=[-#>*]+ |>|~~~|\|? ?:?-+:? ?\|)", re.MULTILINE)
_NOT_A_TAG = re.compile(
    r"<(?!/?(?:[abipsu]|br|em|strong|su[bp]|span|div|img|[ou]l|li|t[a-z]+|h\d|pre|code|font|m[a-z]+"
    r"|script|style|blockquote)(?:\s+[\w-]+\s*=[^<>]*|\s*/?)>)",
    re.IGNORECASE,
)
_BLOCK_TAGS = {
    *("p", "div", "blockquote", "pre", "table", "caption", "ul", "ol", "li", "dl", "dt", "dd"),
    *("hr", "h1", "h2", "h3", "h4", "h5", "h6", "section", "figure", "figcaption", "center"),
}
_HIDDEN_TAGS = frozenset({"style", "head", "title", "template", "noscript"})
_UNPRINTABLE_TAGS = {
    *("script", "iframe", "object", "embed", "applet", "audio", "video", "canvas", "svg"),
    *("input", "select", "textarea"),
}
_SCRIPT_TAGS = {
    "sup": ("^", str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")),
    "sub": ("_", str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")),
}


def from_plain(text: str, question: QuestionContext) -> str:
    return from_html(escape(text.strip()).replace("\n", "<br>"), question)


def from_html(html: str, question: QuestionContext) -> str:
    return from_tree(parse_html(html), question)


def from_moodle(text: str, text_format: str, question: QuestionContext) -> str:
    """Convert `text` in a Moodle `text_format`: html, plain, markdown or moodle."""
    if text_format == "html":
        return from_html(text, question)
    if text_format.startswith("plain"):
        return from_plain(text, question)
    has_tags = "<" in _NOT_A_TAG.sub("", text)
    if text_format == "markdown" and not has_tags and "![" not in text:
        return re.sub(r"\\(\\[()])", r"\1", text.strip())  # Moodle writes formulas as \\(…\\)
    if text_format == "markdown":
        return from_html(MarkdownIt().enable("table").render(text), question)
    lines = re.sub(r"(?<!>)\n", "<br>", _NOT_A_TAG.sub("&lt;", text.strip()))
    return from_html(lines, question)


def from_tree(element: Element, question: QuestionContext) -> str:
    text = "\n\n".join(_MarkdownConverter(question).convert_children(element))
    return text.replace(r"\$", "$") if text.count("$") == 1 else text


class _MarkdownConverter:
    def __init__(self, question: QuestionContext) -> None:
        self.question = question
        self.fragments: list[str] = []  # converted Markdown, exempt from escaping

    def convert_children(self, parent: Element) -> list[str]:
        blocks, line = [], [_collapse_whitespace(parent.text)]
        for child in parent:
            if _contains_blocks(child):
                blocks += [self._finalize_line("".join(line)), *self._convert_block(child)]
                line = []
            else:
                line.append(self._convert_inline(child))
            line.append(_collapse_whitespace(child.tail))
        return [block for block in (*blocks, self._finalize_line("".join(line))) if block]

    def _convert_block(self, element: Element) -> list[str]:
        match element.tag:
            case "pre":
                for line_break in element.iter("br"):
                    line_break.text = "\n"
                code = "".join(element.itertext()).strip("\r\n")
                fence = "```" + max(re.findall("`+", code), key=len, default="")
                return [f"{fence}\n{code}\n{fence}"]
            case "table":
                captions = map(self.convert_children, element.findall("caption"))
                return [*chain.from_iterable(captions), self._convert_table(element)]
            case "ul" | "ol":
                return [self._convert_list(element)]
            case "blockquote":
                return [re.sub("(?m)^(?=.)", "> ", text) for text in self.convert_children(element)]
        return self.convert_children(element)

    def _convert_list(self, element: Element) -> str:
        style = element.get("type", "") + element.get("style", "")
        start = element.get("start", "")
        first_number = int(start) if re.fullmatch(r"\d{1,4}", start) else 1
        letters = ascii_uppercase if re.search("^A|upper", style) else ascii_lowercase
        lines = []
        entries = filter(None, ("\n".join(self.convert_children(child)) for child in element))
        for number, entry in enumerate(entries, first_number):
            if element.tag == "ul":
                lines.append("- " + entry.replace("\n", "\n  "))
            elif re.search(r"^[aA]$|-(alpha|latin)", style):
                lines.append(f"{letters[(number - 1) % len(letters)]}. {entry}")
            else:
                lines.append(f"{number}. {entry}")
        return "\n".join(lines)

    def _convert_table(self, table: Element) -> str:
        rows: list[list[str]] = []
        spanned: set[tuple[int, int]] = set()  # (row, column)
        for y, row in enumerate(_iter_rows(table)):
            cells: list[str] = []
            rows.append(cells)
            for cell in row:
                while (y, len(cells)) in spanned:
                    cells.append("")
                x = len(cells)
                rowspan, colspan = _parse_span(cell, "rowspan"), _parse_span(cell, "colspan")
                spanned.update(product(range(y, y + rowspan), range(x, x + colspan)))
                text = " ".join(self.convert_children(cell))
                cells.append(text.replace("\n", " ").replace("|", r"\|"))
        if not (width := max(map(len, rows), default=0)):
            return ""
        if width * len(rows) > 10_000:
            raise UnsupportedQuestionError(_("its table is too large to print."))
        rows.insert(1, ["---"] * width)
        return "\n".join("| " + " | ".join(row + [""] * (width - len(row))) + " |" for row in rows)

    def _convert_inline(self, element: Element) -> str:
        tag = element.tag
        if tag == "br":
            return _BREAK
        if tag == "math":
            return self._convert_mathml(element)
        if tag == "img" or (tag == "object" and element.get("type", "").startswith("image/")):
            return self._convert_image(element)
        if tag in _UNPRINTABLE_TAGS:
            self.question.add_warning(_("its <{tag}> element cannot be printed.").format(tag=tag))
        if tag in _UNPRINTABLE_TAGS or tag in _HIDDEN_TAGS:
            return ""
        inner = _collapse_whitespace(element.text) + "".join(
            self._convert_inline(child) + _collapse_whitespace(child.tail) for child in element
        )
        if tag == "a" and element.get("href"):
            message = _("the link to {url} is imported as plain text.")
            self.question.add_warning(message.format(url=element.attrib["href"][:200]))
        is_underlined = tag == "u" or "underline" in element.get("style", "")
        if not (stripped := inner.strip(" " + _BREAK)):
            return BLANK if is_underlined and " " in inner else inner
        before, _stripped, after = inner.partition(stripped)
        return before + self._apply_style("u" if is_underlined else tag, stripped) + after

    def _apply_style(self, tag: str, text: str) -> str:
        if tag in ("b", "strong", "i", "em"):
            opener, closer = _EMPHASES["**" if tag in ("b", "strong") else "*"]
            return opener + text.replace(opener, "").replace(closer, "") + closer
        plain = re.sub(r"[\x04-\x07]", "", text)
        if tag in _SCRIPT_TAGS and not _PLACEHOLDER.search(plain):
            operator, translation = _SCRIPT_TAGS[tag]
            if all(ord(character) in translation for character in plain):
                return plain.translate(translation)
            plain = plain.replace(_BREAK, " ")
            if not re.fullmatch(r"[-+\w]|[-+\d.]*[a-z][-+\d]*", plain):
                plain = mathml.format_text_command(plain)
            return self._store_formula(f"{{}}{operator}{{{plain}}}")
        if tag in ("code", "tt") and not re.search(r"[`\x01-\x03]", plain):
            return self._store_fragment(f"`{plain}`")
        command = {"u": "underline", "s": "cancel", "strike": "cancel", "del": "cancel"}.get(tag)
        if command and not re.search(r"[\\$\x01-\x03]", plain):
            tokens = map(mathml.format_text_command, plain.split())  # separate, to allow wrapping
            return " ".join(self._store_formula(rf"\{command}{{{word}}}") for word in tokens)
        if command or tag in _SCRIPT_TAGS:
            self.question.add_warning(_("its <{tag}> formatting is lost.").format(tag=tag))
        return text

    def _convert_mathml(self, math: Element) -> str:
        try:
            return self._store_formula(mathml.to_latex(math), math.get("display") == "block")
        except ValueError as error:
            message = _("its formula has a MathML element, <{tag}>, that cannot be converted.")
            raise UnsupportedQuestionError(message.format(tag=error)) from None

    def _convert_image(self, image: Element) -> str:
        alt = " ".join(_collapse_whitespace(image.get("alt") or image.text).split())
        if "equation_image" in image.get("class", "") or "data-equation-content" in image.attrib:
            source = image.get("data-equation-content") or alt.removeprefix("LaTeX:")
            return self._store_formula(source)
        name = self.question.import_image(image.get("src") or image.get("data", ""))
        alt = re.sub(r"[][\\$*`&]", r"\\\g<0>", alt)
        return self._store_fragment(f"![{alt}]({name})")

    def _store_formula(self, latex: str, is_display: bool = False) -> str:
        latex = " ".join(_CONTROL_CHARACTERS.sub(" ", _PLACEHOLDER.sub("", latex)).split())
        latex += "{}" * (latex.endswith("\\") and not latex.endswith("\\\\"))
        fence = "$$" if is_display else "$"
        return self._store_fragment(fence + latex + fence) if latex else ""

    def _store_fragment(self, markdown: str) -> str:
        self.fragments.append(markdown)
        return f"{_FRAGMENT_START}{len(self.fragments) - 1}{_FRAGMENT_END}"

    def _finalize_line(self, line: str) -> str:
        if not line.strip():
            return ""
        line = _FORMULA.sub(self._replace_formula, line)
        line = _NEEDS_ESCAPE.sub(r"\\\g<0>", re.sub(" +", " ", line))
        for markup, (opener, closer) in _EMPHASES.items():
            # Inside a word, Markdown would render the asterisks literally.
            pair = rf"(?<![^\W_]){opener}([^{opener}{closer}]+){closer}(?![^\W_])"
            line = re.sub(pair, rf"{markup}\1{markup}", line.replace(closer + opener, ""))
        line = re.sub(f" ?{_BREAK} ?", "\n", re.sub(r"[\x04-\x07]", "", line)).strip()
        line = _BLOCK_START.sub(r"\\", re.sub(r"\n{3,}", "\n\n", line))
        return _PLACEHOLDER.sub(self._restore_fragment, line)

    def _replace_formula(self, match: re.Match[str]) -> str:
        kind = match.lastgroup or ""
        return self._store_formula(match[kind], is_display=kind in ("display", "doubled"))

    def _restore_fragment(self, match: re.Match[str]) -> str:
        fragment = self.fragments[int(match[1])]
        start, end = match.span()
        adjacent = match.string[start - 1 : start] + match.string[end : end + 1]
        if re.match(r"\$[^$]", fragment) and re.search(r"[0-9\x02\x03]", adjacent):
            return rf"\({fragment[1:-1]}\)"  # next to a digit, $ would parse as currency
        return fragment


def _collapse_whitespace(text: str | None) -> str:
    return re.sub(r"[\s\x00-\x08]+", " ", text) if text else ""


def _contains_blocks(element: Element) -> bool:
    if element.tag in _UNPRINTABLE_TAGS or element.tag in _HIDDEN_TAGS or element.tag == "math":
        return False
    return any(inner.tag in _BLOCK_TAGS for inner in element.iter())


def _iter_rows(table: Element) -> Iterable[Element]:
    for child in table:
        yield from [child] if child.tag == "tr" else child.findall("tr")


def _parse_span(cell: Element, attribute: str) -> int:
    return int(span) if re.fullmatch(r"[1-9]|[12]\d", span := cell.get(attribute, "")) else 1
