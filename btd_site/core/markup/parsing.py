"""Parse item text: Markdown, without the rules that would alter plain text or arithmetic."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from btd_site.core.markup.formulas import parse_formula
from btd_site.core.markup.nodes import Node, extract_text

MAX_DEPTH = 12

BlockRule = Callable[[StateBlock, int, int, bool], bool]

_PLAIN_LINE = re.compile(r"[^\n\r\\$*`&!\0]*")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff\ud800-\udfff]")
_OTHER_LINE_ENDS = re.compile(r"[\x0b\x0c\x85\u2028\u2029]")
# "- 2", "> 3" and "# of apples" are arithmetic or words. So is any text of one line, which
# is why "3) …" and "5." keep their numbers: numbered lines are never renumbered as a list.
_BULLET = re.compile(r"[-*][ \t]+[^\d\s*-]")
_QUOTATION = re.compile(r">(?![ \t]*[-−=\d$])")
# What can precede a multiplication asterisk. Scripts without spaces have emphasis after a letter.
_OPERAND = re.compile(r"[0-9A-Za-zα-ω)²³¹⁰-₉¼-¾⅐-⅞]|[\]%°□☐_]\d")
_LITERAL_SIGN = re.compile(r"\$(?=\))|(?<=[^\W\d_])`(?=(?:[stdm]|re|ll|ve)\b(?!`))")
_HEADING = re.compile(r"#+[ \t]+[^\da-z=\s]")


def parse_markup(text: str) -> list[Node]:
    """Return the blocks of `text`, each with a `dir` attribute from its first letter."""
    text = _INVISIBLE.sub("", _OTHER_LINE_ENDS.sub("\n", text)).replace("\t", "    ").strip()
    text = unicodedata.normalize("NFC", text)
    if _PLAIN_LINE.fullmatch(text):  # most choices, and many items
        return [Node("p", {"dir": _detect_direction([text]) or "ltr"}, (text,))] if text else []
    blocks = [block for block in _build_tree(_MARKDOWN.parse(text)) if isinstance(block, Node)]
    default = _detect_direction(blocks) or "ltr"
    return [
        Node(tag, {**attributes, "dir": _detect_direction(children) or default}, children)
        for tag, attributes, children in blocks
    ]


def _detect_direction(nodes: Sequence[Node | str]) -> str | None:
    """Return the direction of the first letter outside a formula."""
    for node in nodes:
        if isinstance(node, str):
            for character in node:
                if (kind := unicodedata.bidirectional(character)) in ("L", "R", "AL"):
                    return "ltr" if kind == "L" else "rtl"
        elif node.tag != "math" and (direction := _detect_direction(node.children)):
            return direction
    return None


def _remove_display_breaks(nodes: list[Node | str]) -> list[Node | str]:
    """Drop the line breaks next to a display formula, which is already a block."""
    elements = ((index, node) for index, node in enumerate(nodes) if isinstance(node, Node))
    displays = {index for index, node in elements if "display" in node.attributes}
    return [
        node.lstrip() if isinstance(node, str) and index - 1 in displays else node
        for index, node in enumerate(nodes)
        if node != Node("br") or displays.isdisjoint((index - 1, index + 1))
    ]


def _build_tree(tokens: Sequence[Token]) -> list[Node | str]:
    stack: list[list[Node | str]] = [[]]
    for token in tokens:
        if token.nesting == 1:
            children: list[Node | str] = []
            if len(stack) > MAX_DEPTH:
                children = stack[-1]
            else:
                stack[-1].append(Node(*_convert_open_token(token), children))
            stack.append(children)
        elif token.nesting == -1:
            stack.pop()
        else:
            stack[-1].extend(_convert_leaf_token(token))
    return stack[0]


def _convert_open_token(token: Token) -> tuple[str, dict[str, str]]:
    if token.type == "heading_open":
        return "p", {"class": "heading"}  # an item's heading is no part of the page's outline
    if alignment := token.attrGet("style"):
        return token.tag, {"class": str(alignment).removeprefix("text-align:")}
    return token.tag, {}


def _convert_leaf_token(token: Token) -> list[Node | str]:
    match token.type:
        case "inline":
            return _remove_display_breaks(_build_tree(token.children or ()))
        case "softbreak" | "hardbreak":
            return [Node("br")]
        case "code_inline":
            return [Node("code", {}, (token.content,))]
        case "fence":
            return [Node("pre", {}, (token.content.rstrip("\n"),))]
        case "image":
            alt = extract_text(_build_tree(token.children or ()))
            return [Node("img", {"src": str(token.attrs["src"]), "alt": alt})]
        case "math_inline" | "math_inline_double":
            return [parse_formula(token.content.strip(), display=token.markup == "$$")]
        case "math_block":
            return [Node("p", {}, (parse_formula(token.content.strip(), display=True),))]
    return [token.content] if token.content else []


def _wrap_block_rule(start: re.Pattern[str], rule: BlockRule) -> BlockRule:
    def apply_rule(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        begin = state.bMarks[line] + state.tShift[line]
        is_markup = "\n" in state.src and bool(start.match(state.src, begin, state.eMarks[line]))
        if start is _BULLET and state.listIndent >= 0:  # a list, once begun, may go on with "- 2"
            is_markup = state.src.startswith(("- ", "* "), begin)
        return is_markup and rule(state, line, end, silent)

    return apply_rule


def _parse_emphasis(state: StateInline, silent: bool) -> bool:
    """Parse asterisks that are not multiplication (2*3*4). Underscores are answer blanks."""
    start, delimiter_count = state.pos, len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if before and _OPERAND.match(before + after) and (state.pos - start == 1 or after.isdigit()):
        for delimiter in state.delimiters[delimiter_count:]:
            delimiter.open = False
    return True


def _parse_literal_sign(state: StateInline, silent: bool) -> bool:
    """The dollar in "Price ($)" opens no formula, and the accent in "Tom`s" no code."""
    if not (sign := _LITERAL_SIGN.match(state.src, state.pos)):
        return False
    if not silent:
        state.pending += sign[0]
    state.pos += 1
    return True


def _parse_table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """End at the first line with no `|`. Reject overlong rows, which Markdown would truncate."""
    if not rules_block.table(state, line, end, True):
        return False
    last, width = line + 2, _count_cells(getLine(state, line + 1))
    while last < end and "|" in (row := getLine(state, last)):
        if _count_cells(row) > width:
            return False
        last += 1
    return rules_block.table(state, line, last, silent)


def _count_cells(row: str) -> int:
    return len(escapedSplit(row.strip().removeprefix("|").rstrip("| ")))


def _parse_bracketed_formula(state: StateInline, silent: bool) -> bool:
    r"""Parse \(…\), which text pasted from other programs uses."""
    is_opened = state.src.startswith(r"\(", state.pos)
    if not is_opened or (end := state.src.find(r"\)", state.pos, state.posMax)) < 0:
        return False
    if not silent:
        state.push("math_inline", "math", 0).content = state.src[state.pos + 2 : end]
    state.pos = end + 2
    return True


class _ItemMarkdown(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # an image name, not a URL

    def validateLink(self, url: str) -> bool:
        return True


def _build_parser() -> MarkdownIt:
    markdown = _ItemMarkdown("commonmark", {"html": False}).enable("table")
    markdown.disable(["code", "hr", "lheading", "reference", "link", "autolink"])
    dollarmath_plugin(
        markdown, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    markdown.inline.ruler.at("emphasis", _parse_emphasis)
    markdown.inline.ruler.before("escape", "bracketed_formula", _parse_bracketed_formula)
    markdown.inline.ruler.before("math_inline", "literal_sign", _parse_literal_sign)
    ruler = markdown.block.ruler
    ruler.at("table", _parse_table, {"alt": ["paragraph"]})
    for name, start, rule in (
        ("list", _BULLET, rules_block.list_block),
        ("blockquote", _QUOTATION, rules_block.blockquote),
        ("heading", _HEADING, rules_block.heading),
    ):
        ruler.at(name, _wrap_block_rule(start, rule), {"alt": ["paragraph", "blockquote"]})
    return markdown


_MARKDOWN = _build_parser()
