"""The syntax tree from which both HTML and PDF are rendered."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Node(NamedTuple):
    """An HTML or MathML element. As JSON it is the [tag, attributes, children] that Typst reads."""

    tag: str
    attributes: Mapping[str, str] = {}
    children: Sequence[Node | str] = ()


def walk_nodes(nodes: Sequence[Node | str]) -> Iterator[Node | str]:
    for node in nodes:
        yield node
        if isinstance(node, Node):
            yield from walk_nodes(node.children)


def extract_text(nodes: Sequence[Node | str]) -> str:
    return "".join(node for node in walk_nodes(nodes) if isinstance(node, str))
