import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from btd_site.core.markup.html import to_html, to_plain_text
from btd_site.core.pdf.validation import find_print_errors

LITERAL_TEXTS = [
    "2 * 3 * 4",
    "2*3*4",
    "(1+2)*3*(4+5)",
    "length*width*height",
    "2**3 + 4**2",
    "___",
    "__at and ba__",
    "5, ___, ___, 8",
    "$5 or $6",
    "$5-$6",
    "Price ($) and tax ($)",
    "5²*3²*2, ½*4*½, 50%*2*3, π*r*r, □*3*□, __*3*4",
    "It`s Tom`s",
    "x | y\n--|--\n1 | 2 | 3",
    "3) Add them!",
    "5.",
    "> 3",
    "- 2",
    "* * *",
    "# of apples!",
    "[2](3) * 1",
    "a <b and c> d & e",
    "<http://example.org> *",
    "12\n+ 34\n----",
    "12\n- 4\n====",
    "12 cm\n- 4 cm",
    "Which?\n3. one\n7) two",
    "Is it\n> 3\n# of cats",
    "[x]: y\nz",
]


@pytest.mark.parametrize("text", LITERAL_TEXTS)
def test_literal_text_is_not_parsed_as_markup(text):
    lines = escape(text).replace("\n", "<br>")
    assert to_html(text) == f'<div class="markup" dir="auto"><p dir="ltr">{lines}</p></div>'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Which is **not** *odd*?", "<strong>not</strong> <em>odd</em>"),
        ("*un*happy", "<em>un</em>happy"),
        ("Buy:\n- pears\n- 2 figs", "<li><p>2 figs</p></li></ul>"),
        ("# The Fox\nIt ran.", '<p class="heading" dir="ltr">The Fox</p>'),
        ("She said:\n> Go home.", "<blockquote"),
        ("a | b\n--|--:\n1 | 2", '<td class="right">2</td>'),
        ("a | b\n--|--\n1 | 2\nWhy?", '</table><p dir="ltr">Why?</p>'),
        ("| | b |\n|--|--|\n| | $\\|x\\|$ |", 'alttext="|x|"'),
        ("25 °*C* and ___*ing*", "°<em>C</em> and ___<em>ing</em>"),
        ("($x$)", "(<math"),
        ("这*不*是", "<em>不</em>"),
        (r"$\frac34$", "<mfrac><mn>3</mn><mn>4</mn></mfrac>"),
        (r"\(x^2\)", "<msup>"),
        ("Solve $$x=1$$ now", 'display="block"'),
        ("$50% + 7$", "<mn>7</mn>"),
        (r"$\frac{1}$", 'class="bad-formula"'),
        ("$x$ هو\n\n$y$", '</p><p dir="rtl"><math'),
        ("a\n$$x$$\nb", "</math>b"),
        ("ما هو $x$؟", '<p dir="rtl">'),
    ],
)
def test_markup_is_rendered(text, expected):
    assert expected in to_html(text)


def test_images_load_only_through_image_url():
    text = '![a "cat"](http://example.org/é.png)'
    assert "<img" not in to_html(text)
    assert "example.org" not in to_html(text)
    urls = {"http://example.org/é.png": "/image/1"}
    assert '<img src="/image/1" alt="a &quot;cat&quot;">' in to_html(text, urls.get)


FRAGMENTS = [
    *"$*_`[]()!|\\{}^&<>\"'#- \n\0\ud800x1é",
    *("$$", "<script>", "![a](b)", "\n--|--:\n", r"\frac", r"\text{", r"\color{red}", r"\sqrt"),
    *(r"\begin{array}{r|l}", r"\end{array}", r"\hline", r"\href{x}", r"\!", "&#0;"),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_arbitrary_text_yields_no_script_style_or_exception(text):
    for tag in re.findall(r"<[^>]*>", to_html(text)):
        assert not re.search(r"^<(script|a|img)\b| (style|href|on\w+)=\"", tag)
    assert "\n" not in to_plain_text(text)
    find_print_errors(text)


def test_alignment_and_rules_in_formulas_need_no_style_attribute():
    html = to_html(r"$\begin{array}{r} 12 \\ \hline \color{red} 3 \end{array}$")
    assert 'class="rule-top right"' in html
    assert 'mathcolor="#FF0000"' in html
    assert " style=" not in html


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (r"Work out $2\frac{1}{2} + \frac{x+1}{3}$.", "Work out 2 1/2 + (x + 1)/3."),
        (r"$-3 \times (-x^2) = \sqrt{49}$", "−3 × (−x²) = √49"),
        (r"$90^\circ$, $2^{n+1}$, $a_1$", "90°, 2^(n + 1), a₁"),
        ("**Look**\n![a clock](c.png)\n\nWhen?", "Look [a clock] When?"),
    ],
)
def test_plain_text_reads_as_one_line(text, line):
    assert to_plain_text(text) == line


@pytest.mark.parametrize(
    "text",
    [
        "Żółć façade Việt",
        "αβγ Ω",
        "Привет",
        "كم عدد ٣؟",
        "三加四等于几？",
        "★ ● ▲ ½ ≤ → ✓ €",
    ],
)
def test_supported_scripts_are_printable(text):
    assert find_print_errors(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$\fraq{1}{2}$", r"$\fraq{1}{2}$"),
        ("Count 🦄", "unicorn face"),
        ("2 \ue000 3", "U+E000"),
        pytest.param("$" + "{" * 9900 + "x$", "too long", id="deeper than the stack"),
        (r"$\newcommand{\a}{{{\a}}}\a$", "defines a command"),
        ("&#x1F984;", "unicorn face"),
        (r"$\text{ཀ}$", "U+0F40"),
        ("![a](cat.png) ![b](dog.png)", "dog.png"),
        ("$" + r"\sqrt{" * 40 + "2" + "}" * 40 + "$", "formula"),
    ],
)
def test_print_error_names_the_unprintable_value(text, expected):
    (error,) = find_print_errors(text, ["cat.png"])
    assert expected in error
