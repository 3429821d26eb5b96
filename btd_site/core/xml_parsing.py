"""Parse untrusted XML: no entities, no external resources, and bounded depth and size."""

from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _

MAX_DEPTH = 100
MAX_ELEMENTS = 3_000_000


class _BoundedTreeBuilder(TreeBuilder):
    """Drops the tags' namespaces, which vary among programs and versions."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.depth = self.element_count = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        self.element_count += 1
        if self.depth > MAX_DEPTH or self.element_count > MAX_ELEMENTS:
            message = _("{name} is nested over {depth} deep or has over {count:,} elements.")
            message = message.format(name=self.name, depth=MAX_DEPTH, count=MAX_ELEMENTS)
            raise InputError(message, code="xml_too_large")
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def read_xml(file: UserFile) -> Element:
    parser = XMLParser(target=_BoundedTreeBuilder(file.name))
    try:
        parser.feed(file.data.lstrip())
        return parser.close()
    except DefusedXmlException:
        message = _("{name} defines XML entities, which are not read. Save it without them.")
        raise InputError(message.format(name=file.name), code="xml_entities") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        message = _("{name} is not well-formed XML ({cause}). Export it again, as UTF-8.")
        raise InputError(message.format(name=file.name, cause=error), code="invalid_xml") from None
