// The key of a polytomous booklet: each item's rubric.
#import "parts.typ": *
#import "/btd/markup.typ": markup

#let strings = data.strings
#show: document-style.with(
  title: data.title + ": " + strings.document, paper: options.paper, size: sheet-size,
  margin: sheet-margin, footer: render-footer(strings.document),
)

#render-header(strings.document, sheet-width)
#panel({ strong(strings.how-to-count); h(1em); text(fill: muted, strings.keep); enum(spacing: 0.75em, ..data.marking-steps) })

#for row in data.rows {
  let body = grid(columns: (3.1em, 1fr), move(dy: -0.42em, draw-badge(row.label, is-trial: row.is-trial)), {
    text(fill: muted, markup(row.text))
    if row.correct-options != () { par[#caption(labels.answer) #h(0.5em) *#row.correct-options.join(", ")*] }
    if row.key != () { grid(columns: (auto, 1fr), gutter: 0.7em, caption(labels.answer), markup(row.key)) }
    grid(
      columns: (2.2em, 1fr), row-gutter: 0.5em, align: horizon,
      ..row.rubric.enumerate().map(((score, line)) => (draw-square(strong(str(score))), markup(line))).flatten(),
    )
  })
  context block(
    width: 100%, spacing: 0pt, inset: (y: 1em), stroke: (bottom: 0.5pt + hairline),
    breakable: measure(body, width: sheet-width).height > paper.height / 2, body,
  )
}
