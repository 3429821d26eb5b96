"""Render item text as XHTML for export."""

import re
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from btd_site.core.markup.nodes import Node
from btd_site.core.markup.parsing import parse_markup
from itembank.formats.html.tree import append_characters

UrlBuilder = Callable[[str], str]
MATHML_NAMESPACE = "http://www.w3.org/1998/Math/MathML"

_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sanitize_xml_text(text: str) -> str:
    return _INVALID_XML_CHARACTERS.sub("", text)


def render_html(text: str, build_url: UrlBuilder) -> str:
    r"""Return `text` as HTML, with formulas as \(…\), which Moodle typesets."""
    container = Element("div")
    append_text(container, text, build_url, with_mathml=False)
    return "".join(tostring(block, encoding="unicode", method="html") for block in container)


def append_text(parent: Element, text: str, build_url: UrlBuilder, with_mathml: bool) -> None:
    _append_nodes(parent, parse_markup(text), build_url, with_mathml)


def _append_nodes(
    parent: Element, nodes: Sequence[Node | str], build_url: UrlBuilder, with_mathml: bool
) -> None:
    for node in nodes:
        match node:
            case str():
                append_characters(parent, node)
            case Node("bad-formula", _, children):
                _append_nodes(parent, children, build_url, with_mathml)
            case Node("img", attributes):
                SubElement(parent, "img", src=build_url(attributes["src"]), alt=attributes["alt"])
            case Node("math", attributes, children) if with_mathml:
                math = SubElement(parent, "math", xmlns=MATHML_NAMESPACE)
                math.set("display", attributes.get("display", "inline"))
                semantics = SubElement(math, "semantics")
                _append_mathml(semantics, Node("mrow", {}, children))
                source = SubElement(semantics, "annotation", encoding="application/x-tex")
                source.text = attributes["alttext"]
            case Node("math", attributes):
                template = r"\[{}\]" if attributes.get("display") == "block" else r"\({}\)"
                append_characters(parent, template.format(attributes["alttext"]))
            case Node(tag, attributes, children):
                element = SubElement(parent, tag)
                if attributes.get("dir") == "rtl" and not with_mathml:  # QTI 2.1 has no `dir`
                    element.set("dir", "rtl")
                _append_nodes(element, children, build_url, with_mathml)


def _append_mathml(parent: Element, node: Node | str) -> None:
    if isinstance(node, str):
        append_characters(parent, node)
        return
    element = SubElement(parent, node.tag, dict(node.attributes)) if node.tag[0] == "m" else parent
    for child in node.children:
        _append_mathml(element, child)
