"""Test booklets: the demonstration bank's items, and a booklet of edge cases."""

import csv
import io
from pathlib import Path

from PIL import Image, ImageDraw

import btd_site.demo
from design.planning.stopping import StoppingRule
from design.printing.printable import PrintableBooklet, TrialItem
from itembank.records import ItemRecord, Kind

RULE = StoppingRule(item_count=24, cross_count=7)
TRIANGLE_SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" width="200" height="110">
<path d="M20 90H180L20 10Z" fill="#def" stroke="#000"/>
<text x="80" y="106" font-family="sans-serif" font-size="14">8 cm</text></svg>"""
PASSAGE = "# The Fox\n" + "The fox ran over the hill and down to the river. " * 16


def build_raster_image(file_format, size):
    image = Image.new("RGB", size, "lightyellow")
    ImageDraw.Draw(image).ellipse((0, 0, *size), fill="steelblue")
    buffer = io.BytesIO()
    image.save(buffer, file_format)
    return buffer.getvalue()


def build_demo_booklet(item_count):
    with Path(btd_site.demo.__file__).with_name("mathematics.csv").open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["difficulty_logits"]))
    items = []
    for index in range(item_count):
        row = rows[index * len(rows) // item_count]
        choices = tuple(filter(None, (row[f"choice_{letter}"] for letter in "abcd")))
        items.append(
            ItemRecord(
                row["item"],
                Kind.SINGLE if choices else Kind.TEXT,
                row["text"],
                choices,
                tuple(row["answer"].split(" | ")),
                difficulty=float(row["difficulty_logits"]),
            )
        )
    return PrintableBooklet("Mathematics, autumn term", "K7M-42Q", tuple(items), RULE)


def build_edge_case_booklet():
    items = (
        ItemRecord("n", Kind.NUMBER, r"Work out $2\frac12 - \sqrt{9}$.", (), ("-0.5",), 0.01),
        ItemRecord("s", Kind.SINGLE, "Pick one.", ("5.", "> 3", "- 2", r"$\frac34$"), ("C",)),
        ItemRecord("m", Kind.MULTIPLE, "Which?", ("A long choice. " * 9, "b", "c"), ("A", "C")),
        ItemRecord("tf", Kind.TRUE_FALSE, "2 * 3 * 4 is **not** *odd*.", (), ("true",)),
        ItemRecord(
            "p1", Kind.MARKED, "Why?", (), ("Any reason, such as thirst. " * 9,), 0, PASSAGE
        ),
        ItemRecord("p2", text="Who ran? " + "_" * 150, answers=("fox", "the fox"), passage=PASSAGE),
        ItemRecord("t", text="Add.\n\nDay | Rain\n--|--:\nMon | 12\nTue | $x^2$", answers=("9",)),
        ItemRecord("svg", text="Find the area.\n![a triangle](t.svg)", answers=("16",)),
        ItemRecord("jpg", text="What is it?\n\n![an oval](o.jpg)", answers=("oval",)),
        ItemRecord("png", Kind.SINGLE, "Round?", ("![a](c.png)", "![b](c.png)"), ("A",)),
        ItemRecord(
            "ar", Kind.SINGLE, "ما هو ناتج $3 + 4$ في هذه المسألة؟", ("سبعة", "ستة"), ("A",)
        ),
        ItemRecord("zh", text="三加四等于几？ Żółć, Ωμέγα, Привет ★ ✓", answers=("七",)),
        ItemRecord(
            "l", text="Buy:\n- pears\n- figs\n\n> Now!\n\n```\n 12\n+ 3\n```", passage=PASSAGE
        ),
        ItemRecord("d", text=r"Solve $$\begin{cases} x+y=3 \\ x-y=1 \end{cases}$$ for $x$."),
        ItemRecord("M031346A"),
    )
    images = {"t.svg": TRIANGLE_SVG, "o.jpg": build_raster_image("JPEG", (3000, 900))}
    images["c.png"] = build_raster_image("PNG", (60, 60))
    trial = TrialItem(ItemRecord("new", text="A trial question.", answers=("tadpole",)), follows=2)
    return PrintableBooklet(
        "One of everything", "AWK-001", items, StoppingRule(8, 3), images, (trial,)
    )


FORMULAS = [
    r"\frac{3}{4} + 2\frac12 - \dfrac{a}{b} \cdot \tfrac12",
    r"\sqrt[3]{x^2_1} \times 3.5 \div 1{,}000 - \sqrt{\frac{1}{2}}",
    r"\left(\frac{a}{b}\right)^2 (x+1)[2]\{3\} |x| \big( \Bigg]",
    r"\sum_{i=1}^n i + \int_0^1 x\,dx + \lim_{x\to0} \sin x \log_2 8",
    r"f(x) = \begin{cases} x & \text{if } x>0 \\ 0 & \text{否则} \end{cases}",
    r"\begin{array}{r|l} 12 & a\\ +34 &b \\ \hline 46 & c \end{array}",
    r"\begin{pmatrix}1&2\\3&4\end{pmatrix} \begin{vmatrix}a&b\\c&d\end{vmatrix}",
    r"\begin{align} a+b&=\frac12\\ c&=d\end{align}",
    r"\overline{AB} \vec{v} \hat{x} 0.\dot{3} \bar x \underline{a} \overrightarrow{AB}",
    r"\widehat{AB} \overbrace{a+b}^{n} \underbrace{a+c}_{k} \overset{?}{=} A \xrightarrow{heat} B",
    r"\boxed{5} + \boxed{\phantom{00}} \square \cancel{3} \bcancel{x} \xcancel{y} \not= 2",
    r"\textcolor{blue}{y} \mathbb{R} \mathbf{v} \mathrm{cm} \textbf{a b} \mathcal{L} \Delta \alpha",
    r"90^\circ, 5\degree, f'(x), f'', 5\% \$ 3! \pm 1, a:b, \ldots, 3 \times -2",
    r"\binom{n}{k} + {}^{14}_6 C + a \bmod b + 2^{\frac{1}{2}} + e^{-x^2}",
    r"\left\{ x \middle| \frac{x}{2} \le 1 \right\} \left. \frac{a}{b} \right|_0 (4, -3)",
    r"3 + \underline{\hspace{2cm}} = 7\text{ cm}^2 \angle ABC \triangle \perp \parallel",
    r"\frac{\frac12 + 1}{x} \left| \frac{x}{2} \right| \left[ 0, \frac12 \right) \text{سبعة}",
    r"\mathrm{H_2O} \rightleftharpoons \mathrm{Na^+} \quad x \in A \cup B \quad |-3| - |x|",
]
