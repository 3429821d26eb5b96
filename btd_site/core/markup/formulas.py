"""Convert LaTeX to the subset of MathML that formula.typ renders, without inline styles."""

import re
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring

from math_core import LatexError, LatexToMathML

from btd_site.core.i18n import gettext as _
from btd_site.core.markup.nodes import Node

MAX_DEPTH = 24  # Typst fails at about 80 nested calls
# A stack overflow in the recursive converter would abort the process, so nesting tokens are
# limited, and macro definitions, which could multiply them, are rejected.
MAX_NESTING_TOKENS = 300
_NESTING_TOKEN = re.compile(r"\\[a-zA-Z]|[{^_]")
_DEFINITION = re.compile(r"\\([a-z]*command|[egx]?def|let|Declare[A-Za-z]*)(?![a-zA-Z])")

_CONVERTER = LatexToMathML(
    fancy_error=False, macros={"degree": r"\text{°}", "euro": r"\text{€}"}, max_expansions=200
)
_TAGS = re.compile(
    "math|mrow|mi|mn|mo|mtext|mspace|mfrac|msqrt|mroot|msub|msup|msubsup|munder|mover|munderover"
    "|mtable|mtr|mtd|menclose|mphantom|mpadded|b|i|code|span"
)
_ATTRIBUTES = re.compile(
    "display|displaystyle|scriptlevel|mathvariant|stretchy|symmetric|movablelimits|form|lspace"
    "|rspace|minsize|maxsize|accent|accentunder|linethickness|width|height|depth|notation"
)
# The content security policy forbids style attributes: markup.css and markup.typ know these names.
_CLASSES = {
    "text-align:left": "left",
    "text-align:right": "right",
    "padding-left:0": "tight-left",
    "padding-right:0": "tight-right",
    "padding-left:1em": "wide-left",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
    "border-left": "rule-left",
    "border-right": "rule-right",
}
_BARE_PERCENT = re.compile(r"(?<!\\)%")  # LaTeX would silently drop the rest of "50% + 5"
# Equation numbers would be taken for item numbers.
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:align|gather))\*?\}")
_EQUATION = re.compile(r"\\(?:begin|end)\{equation\*?\}")


@lru_cache(maxsize=4096)
def parse_formula(latex: str, display: bool) -> Node:
    """A `math` node, or a `bad-formula` node whose `reason` says what is wrong."""
    source = _NUMBERED.sub(r"\1ed}", _EQUATION.sub("", _BARE_PERCENT.sub(r"\\%", latex)))
    try:
        if len(_NESTING_TOKEN.findall(source)) > MAX_NESTING_TOKENS:
            raise ValueError(_("It is too long"))
        if _DEFINITION.search(source):
            raise ValueError(_("It defines a command"))
        mathml = _CONVERTER.convert_with_local_state(source, displaystyle=display)
        root = _convert_element(fromstring(mathml.replace("&ApplyFunction;", "\u2061")), 0)
    except (LatexError, ParseError, ValueError) as error:
        reason = re.sub(r"^\d+: ", "", str(error)).rstrip(".")
        delimiter = "$$" if display else "$"
        return Node("bad-formula", {"reason": reason}, (delimiter + latex + delimiter,))
    return root._replace(attributes={**root.attributes, "alttext": latex})


def _convert_element(element: Element, depth: int) -> Node:
    if not _TAGS.fullmatch(element.tag):
        raise ValueError(f"Unsupported element <{element.tag}>")
    if depth > MAX_DEPTH:
        raise ValueError(_("It is nested too deeply"))
    attributes = {name: value for name, value in element.items() if _ATTRIBUTES.fullmatch(name)}
    classes = []
    for declaration in element.get("style", "").replace(" ", "").split(";"):
        name, _colon, value = declaration.partition(":")
        if name == "color":
            attributes["mathcolor"] = value
        elif class_name := _CLASSES.get(declaration) or _CLASSES.get(name):
            classes.append(class_name)
    if classes:
        attributes["class"] = " ".join(classes)
    children: list[Node | str] = [element.text] if element.text else []
    for child in element:
        if not child.get("class", "").startswith("menclose"):
            children.append(_convert_element(child, depth + 1))
        if child.tail:
            children.append(child.tail)
    return Node(element.tag, attributes, tuple(children))
