"""Convert presentation MathML to LaTeX. An unsupported element raises ValueError(tag)."""

import re
from xml.etree.ElementTree import Element

_MATH_ESCAPES = {
    **{char: "\\" + char for char in "{}%$#&_"},
    "\\": r"\backslash ",
    "~": r"\sim ",
    "√": r"\surd ",
    "−": "-",
    "°": r"^\circ ",
    "\xa0": r"\ ",
    **dict.fromkeys("\u2061\u2062\u2063\u2064", ""),  # invisible operators
}
_TEXT_ESCAPES = {
    **{char: "\\" + char for char in "{}%$#&_"},
    "\\": r"\textbackslash ",
    "^": r"\textasciicircum ",
    "~": r"\textasciitilde ",
}
_ACCENTS = {
    char: command
    for command, characters in {
        "overline": "¯‾―_\u0304\u0305",
        "hat": "^ˆ\u0302",
        "vec": "→\u20d7",
        "tilde": "~˜\u0303",
        "dot": "˙.\u0307",
        "ddot": "¨\u0308",
        "overbrace": "⏞",
    }.items()
    for char in characters
}
_ENCLOSURES = {"box": "boxed", "updiagonalstrike": "cancel", "top": "overline", "radical": "sqrt"}
_GROUP_TAGS = ("math", "mrow", "mstyle", "mpadded", "mtd")


def to_latex(math: Element) -> str:
    """Return the TeX annotation of `math` if it has one, else the converted elements."""
    for annotation in math.iter("annotation"):
        if "tex" in re.split(r"\W|la", annotation.get("encoding", "").lower()) and annotation.text:
            return annotation.text.strip()
    return _convert_element(math).strip()


def format_text_command(text: str) -> str:
    return r"\text{" + "".join(_TEXT_ESCAPES.get(char, char) for char in text) + "}"


def _convert_element(element: Element) -> str:
    tag, text = element.tag, (element.text or "").strip(" \t\r\n")
    if tag == "mtext":
        return format_text_command(element.text or "")
    if tag in ("mi", "mn", "mo"):
        characters = "".join(_MATH_ESCAPES.get(char, char) for char in text)
        if tag == "mn":
            return characters.replace(",", "{,}")
        return rf"\operatorname{{{characters}}}" if len(text) > 1 and text.isalpha() else characters
    if tag == "semantics" and len(element):
        return _convert_element(element[0])
    parts = [_convert_element(child) for child in element]
    content = "".join(parts)
    match tag, parts:
        case _ if tag in _GROUP_TAGS:
            return content
        case "mspace", _:
            return r"\,"
        case "mphantom", _:
            return rf"\phantom{{{content}}}"
        case "msqrt", _:
            return rf"\sqrt{{{content}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "mfrac", [upper, lower] if re.fullmatch(r"0[a-z]*", element.get("linethickness", "")):
            return rf"\begin{{matrix}}{upper}\\ {lower}\end{{matrix}}"
        case "mfrac", [upper, lower]:
            return rf"\frac{{{upper}}}{{{lower}}}"
        case "msup", [base, r"^\circ "]:
            return rf"{_group_base(base)}^\circ "
        case "msup", [base, superscript]:
            return f"{_group_base(base)}^{{{superscript}}}"
        case "msub", [base, subscript]:
            return f"{_group_base(base)}_{{{subscript}}}"
        case "msubsup" | "munderover", [base, subscript, superscript]:
            return f"{_group_base(base)}_{{{subscript}}}^{{{superscript}}}"
        case "mover", [base, superscript]:
            accent = _ACCENTS.get((element[1].text or "").strip())
            return rf"\{accent}{{{base}}}" if accent else rf"\overset{{{superscript}}}{{{base}}}"
        case "munder", [base, subscript]:
            return rf"\underset{{{subscript}}}{{{base}}}"
        case "mfenced", _:
            opener, closer = (
                _MATH_ESCAPES.get(char, char) or "."
                for char in (element.get("open", "("), element.get("close", ")"))
            )
            return rf"\left{opener}{element.get('separators', ',')[:1].join(parts)}\right{closer}"
        case "menclose", _ if command := _ENCLOSURES.get(element.get("notation", "")):
            return rf"\{command}{{{content}}}"
        case "mtr", _:
            return " & ".join(parts)
        case "mtable", _:
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    raise ValueError(tag)


def _group_base(base: str) -> str:
    return base if len(base) == 1 or base.isdigit() else f"{{{base}}}"
