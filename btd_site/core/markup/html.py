"""Item text for a page: safe HTML, or one plain line."""

import re
from collections.abc import Callable, Sequence
from html import escape

from btd_site.core.i18n import gettext as _
from btd_site.core.markup.nodes import Node, extract_text
from btd_site.core.markup.parsing import parse_markup

ImageUrl = Callable[[str], str]

_SEPARATED = frozenset({"p", "br", "pre", "li", "th", "td", "mtd"})
_SPACED_OPERATORS = frozenset("+−×÷⋅±=≠≈<>≤≥→")
_SUPERSCRIPTS = str.maketrans("0123456789−∘′″", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻°′″")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def to_html(text: str, image_url: ImageUrl | None = None) -> str:
    """Return one `div.markup`, styled by markup.css, or "" for an empty `text`.

    An image is replaced by its alt text if `image_url` is None or returns "".
    """
    body = _render_nodes(parse_markup(text), image_url)
    return f'<div class="markup" dir="auto">{body}</div>' if body else ""


def to_plain_text(text: str) -> str:
    """Return `text` as one unescaped line, for a list or a tooltip."""
    return format_plain_line(parse_markup(text))


def format_plain_line(nodes: Sequence[Node | str]) -> str:
    return " ".join(_format_nodes(nodes).split())


def _render_nodes(nodes: Sequence[Node | str], image_url: ImageUrl | None) -> str:
    return "".join(
        escape(node) if isinstance(node, str) else _render_element(node, image_url)
        for node in nodes
    )


def _render_element(node: Node, image_url: ImageUrl | None) -> str:
    tag, attributes, children = node
    if tag == "img":
        if not (url := image_url and image_url(attributes["src"])):
            return f'<span class="no-picture">{escape(_format_nodes([node]).strip())}</span>'
        attributes = {**attributes, "src": url}
    elif tag == "bad-formula":
        tag, attributes = "code", {"class": tag, "title": attributes["reason"]}
    start_tag = tag + "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    if tag in ("br", "img"):
        return f"<{start_tag}>"
    return f"<{start_tag}>{_render_nodes(children, image_url)}</{tag}>"


def _format_nodes(nodes: Sequence[Node | str]) -> str:
    line = ""
    for node in nodes:
        if isinstance(node, str):
            line += node
        elif node.tag == "mfrac" and line[-1:].isdigit():
            line += " " + _format_element(node)  # 2 1/2, not 21/2
        elif node.tag == "mo" and line and (sign := extract_text([node])) in _SPACED_OPERATORS:
            line += sign if line[-1] in " ([," else f" {sign} "
        else:
            line += _format_element(node)
    return line


def _format_element(node: Node) -> str:
    tag, attributes, children = node
    if tag == "img":
        return f" [{attributes['alt'] or _('picture')}] "
    if tag not in ("mfrac", "msqrt", "mroot", "msup", "msub", "msubsup", "munderover"):
        inner = _format_nodes(children).replace("\u2061", " ").replace("\u2063", "")
        if tag == "mtr":
            return inner.rstrip() + "; "
        if tag == "mphantom" or (tag == "mspace" and attributes):
            return " "
        if tag in ("mover", "munder") and attributes:  # an accent
            return _format_nodes(children[:1])
        return inner + " " if tag in _SEPARATED else inner
    parts = [_format_nodes([child]).strip() for child in children]
    match tag:
        case "mfrac":
            bar = ", " if attributes.get("linethickness") == "0" else "/"
            return _group_term(parts[0]) + bar + _group_term(parts[1])
        case "msqrt":
            return "√" + _group_term(_format_nodes(children))
        case "mroot":
            return _format_script(parts[1], _SUPERSCRIPTS, "") + "√" + _group_term(parts[0])
        case "msup":
            return parts[0] + _format_script(parts[1], _SUPERSCRIPTS, "^")
        case "msub":
            return parts[0] + _format_script(parts[1], _SUBSCRIPTS, "_")
    subscript = _format_script(parts[1], _SUBSCRIPTS, "_")
    return parts[0] + subscript + _format_script(parts[2], _SUPERSCRIPTS, "^")


def _group_term(term: str) -> str:
    return term if re.fullmatch(r"−?[\d.]+|√?\w[²³]?|\([^()]*\)", term) else f"({term})"


def _format_script(term: str, translation: dict[int, int], sign: str) -> str:
    if all(ord(character) in translation for character in term):
        return term.translate(translation)
    return sign + _group_term(term)
