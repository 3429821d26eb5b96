import pytest

from btd_site.core.markup.html import to_plain_text
from btd_site.core.pdf.validation import find_print_errors
from itembank.formats.collector import QuestionContext, UnsupportedQuestionError
from itembank.formats.html.reading import from_html, from_moodle, from_plain


@pytest.fixture
def question():
    return QuestionContext(load_image=lambda url: None)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One&nbsp;\n two<br></p><p><br></p><p>Three", "One two\n\nThree"),
        ("a<b> bold </b>and <em>light</em>, in<b>side</b>", "a **bold** and *light*, inside"),
        (r"<p>\( x_1 <br>* y &lt; 2 \) or \[z\]</p>", "$x_1 * y < 2$ or $$z$$"),
        (r"2\(\pi\)", r"2\(\pi\)"),
        ("10<sup>-3</sup> H<sub>2</sub>O x<sup>n+1</sup>", "10⁻³ H₂O x${}^{n+1}$"),
        ("The <u>old</u> <u>&nbsp; &nbsp;</u>", r"The $\underline{\text{old}}$ _____"),
        ("<ul><li>a<li>b</ul><ol type=a start=2><li>c</li></ol>", "- a\n- b\n\nb. c"),
        (
            "<table><tr><td rowspan=2>a<td>b|c<tr><td>d</table>",
            "| a | b\\|c |\n| --- | --- |\n|  | d |",
        ),
        ('<img class="equation_image" data-equation-content="\\sqrt2" src="/e">', r"$\sqrt2$"),
        (
            "<math><mfrac><mn>1</mn><msqrt><mi>x</mi></msqrt></mfrac><mo>≤</mo>"
            "<msup><mfenced><mi>sin</mi></mfenced><mn>2</mn></msup></math>",
            r"$\frac{1}{\sqrt{x}}≤{\left(\operatorname{sin}\right)}^{2}$",
        ),
        ("is x<y", "is x<y"),
    ],
)
def test_html_converts_to_printable_markdown(question, html, text):
    assert from_html(html, question) == text
    assert (question.warnings, find_print_errors(text)) == ([], [])


@pytest.mark.parametrize(
    "text", ["*a* `b` ![c](d)", "$5 or $6", r"C:\*.* &amp; \\", "<b>1</b>", "- x\n> y\n# Z"]
)
def test_plain_text_renders_literally(question, text):
    assert to_plain_text(from_plain(text, question)) == text.replace("\n", " ")


def test_moodle_auto_format_parses_only_known_tags(question):
    text = from_moodle("If a<b and c>d,\nthen <b>what</b>?", "moodle", question)
    assert text == "If a<b and c>d,\nthen **what**?"


def test_active_and_remote_content_is_removed_with_warnings(question):
    text = from_html(
        '<p onclick="run()">Look<script>run()</script><style>p{}</style><iframe src="x"></iframe>'
        ' <a href="javascript:run()">here</a> <img src="https://example.org/a b.png" alt="[A]">',
        question,
    )
    assert text == r"Look here ![\[A\]](a-b.png)"
    assert len(question.warnings) == 4


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("<b>" * 200, "nested"),
        ("<i></i>" * 40_000, "characters long"),
        ("<math><mlongdiv/></math>", "mlongdiv"),
    ],
    ids=["deep", "long", "formula"],
)
def test_unconvertible_html_raises_unsupported_question(question, html, reason):
    with pytest.raises(UnsupportedQuestionError, match=reason):
        from_html(html, question)
