// A fixed test's measure for each score.
#import "parts.typ": *

#let strings = data.strings
#show: document-style.with(
  title: data.title + ": " + strings.document, paper: options.paper, margin: sheet-margin,
  footer: render-footer(strings.document),
)

#render-header(strings.document, sheet-width)
#panel(data.notes.join(" "))

#let row-count = data.rows.len()
#let column-count = if row-count <= 60 { 2 } else if row-count <= 93 { 3 } else { 4 }
#let (size, row-height) = if row-count <= 124 { (10pt, 17pt) } else { (8pt, 10.5pt) }
#set text(size: size)
#let render-column(rows) = table(
  columns: (1fr, 1.3fr, 1fr), rows: (auto, row-height), align: right + horizon, inset: (x: 4pt, y: 3pt), stroke: none,
  fill: (_, y) => if calc.odd(y) { tint },
  table.header(..(labels.number-right, strings.measure, strings.sem).map(caption)),
  table.hline(stroke: 0.8pt + accent),
  ..rows.map(((score, measure, sem)) => (text(weight: "bold", fill: accent, score), measure, text(fill: muted, sem))).flatten(),
)
#grid(columns: (1fr,) * column-count, column-gutter: 6mm, ..data.rows.chunks(calc.ceil(row-count / column-count)).map(render-column))
