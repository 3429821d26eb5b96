"""Parse possibly malformed HTML into an ElementTree element."""

import re
from html.parser import HTMLParser
from typing import override
from xml.etree.ElementTree import Element, SubElement

from btd_site.core.i18n import gettext as _
from btd_site.core.xml_parsing import MAX_DEPTH
from itembank.formats.collector import UnsupportedQuestionError
from itembank.records import MAX_TEXT_LENGTH

MAX_HTML_LENGTH = 20 * MAX_TEXT_LENGTH  # text pasted from a word processor is mostly tags

_BASE64_DATA = re.compile(r";base64,[\w+/=\s]+")
_VOID_TAGS = frozenset({"br", "img", "hr", "input", "source", "col", "meta", "link", "embed"})
# For each start tag, the open elements that it closes.
_IMPLIED_END_TAGS = {
    "p": {"p"},
    "li": {"p", "li"},
    "td": {"p", "td", "th"},
    "th": {"p", "td", "th"},
    "tr": {"p", "td", "th", "tr"},
}


def parse_html(html: str) -> Element:
    if len(html) > MAX_HTML_LENGTH and len(_BASE64_DATA.sub("", html)) > MAX_HTML_LENGTH:
        raise UnsupportedQuestionError(
            _("its HTML is over {limit:,} characters long.").format(limit=MAX_HTML_LENGTH)
        )
    end = html.rfind(">") + 1  # a "<" after that opens no tag
    builder = _HtmlTreeBuilder()
    try:
        builder.feed(html[:end] + html[end:].replace("<", "&lt;"))
        builder.close()
    except AssertionError, ValueError:  # raised by HTMLParser for a malformed <![…]> or &#…;
        raise UnsupportedQuestionError(_("its HTML is damaged.")) from None
    return builder.open_elements[0]


def append_characters(parent: Element, text: str) -> None:
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + text
    else:
        parent.text = (parent.text or "") + text


class _HtmlTreeBuilder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open_elements = [Element("div")]

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open_elements[-1].tag in _IMPLIED_END_TAGS.get(tag, ()):
            self.open_elements.pop()
        if len(self.open_elements) > MAX_DEPTH:
            raise UnsupportedQuestionError(
                _("its HTML is nested over {limit} deep.").format(limit=MAX_DEPTH)
            )
        attributes = {name: value or "" for name, value in attrs}
        element = SubElement(self.open_elements[-1], _strip_namespace(tag), attributes)
        if tag not in _VOID_TAGS:
            self.open_elements.append(element)

    @override
    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open_elements) - 1, 0, -1):
            if self.open_elements[depth].tag == _strip_namespace(tag):
                del self.open_elements[depth:]
                break

    @override
    def handle_data(self, data: str) -> None:
        append_characters(self.open_elements[-1], data)


def _strip_namespace(tag: str) -> str:
    return tag.removeprefix("m:").removeprefix("mml:")
