// Components shared by the booklet, the sheets and the scoring tables.
#import "/btd/style.typ": *

#let data = json("/data.json")
#let (labels, rule) = (data.labels, data.rule)
#let options = data.layout
#let paper = papers.at(options.paper)
#let box-stroke = 0.7pt + muted

#let render-footer(document) = [*#labels.booklet #data.code* #h(0.8em) #document]

#let draw-square(size: 1.35em, body) = box(width: size, height: size, stroke: box-stroke, radius: 2pt, fill: white, align(center + horizon, body))

// An answer option for the pupil to circle.
#let draw-bubble(text-value, is-selected: false) = box(
  height: 1.45em, width: if text-value.len() == 1 { 1.45em } else { auto },
  inset: (x: if text-value.len() == 1 { 0pt } else { 0.55em }), radius: 0.75em,
  stroke: box-stroke, fill: if is-selected { ink } else { white },
  align(center + horizon, text(size: 0.8em, fill: if is-selected { white } else { ink }, weight: if is-selected { "bold" } else { "regular" }, text-value)),
)

#let draw-badge(label, is-trial: false, width: 2.2em) = box(
  width: width, height: 1.6em, radius: 4pt,
  fill: if is-trial { white } else { tint },
  stroke: (paint: accent, thickness: 0.8pt, dash: if is-trial { "dashed" } else { "solid" }),
  align(center + horizon, text(weight: "bold", fill: accent, label)),
)

#let draw-score-box(max-score) = box(grid(columns: 2, align: horizon, gutter: 1.5pt, draw-square(none), text(size: 0.8em, "/" + str(max-score))))

#let name-lines = {
  let render-field(label) = box(width: 100%, height: 2.3em, stroke: (bottom: box-stroke), inset: (bottom: 3pt), align(bottom, caption(label)))
  grid(columns: (3.2fr, 1fr, 1.2fr), gutter: 1em, ..(labels.name, labels.group, labels.date).map(render-field))
}

// Boxes for the values that a measure is estimated from.
#let record-boxes = {
  let fields = if rule != none {
    ((labels.easiest, labels.lowest-tried), (labels.hardest, labels.highest-tried))
  } else { () }
  if not data.is-polytomous { fields.push((labels.number-right, labels.after-marking)) }
  // Same order as the entry grid.
  if rule != none { fields.push((labels.start, labels.first-tried)) }
  let render-field((name, note)) = block(
    width: 100%, height: 3.3em, radius: 4pt, stroke: 1pt + accent, inset: 0.45em,
    { set par(leading: 0.45em); text(size: 0.85em, weight: "bold", fill: accent, name); linebreak(); text(size: 0.65em, fill: muted, note) },
  )
  if fields != () { grid(columns: (1fr,) * 4, gutter: 0.7em, ..fields.map(render-field)) }
}

// One tally mark per cross and per item of the stopping rule.
#let counters = if rule != none {
  let render-marks(mark-count, draw-mark) = par(leading: 0.35em, range(1, mark-count + 1).map(number => {
    draw-mark(text(size: 0.55em, fill: muted, str(number)))
    h(if calc.rem(number, 5) == 0 { 0.55em } else { 0.15em }, weak: true)
    sym.zws
  }).join())
  let draw-dot(number) = box(width: 1.15em, height: 1.15em, radius: 50%, stroke: box-stroke, align(center + horizon, number))
  grid(
    columns: (1fr, 2.5fr), column-gutter: 1em, row-gutter: 0.5em,
    caption(labels.crosses), caption(labels.tries),
    render-marks(rule.crosses, draw-square.with(size: 1.15em)), render-marks(rule.items, draw-dot),
  )
}

// The header leaves a square of `qr-size` free for a named sheet's QR code.
#let qr-size = 23mm
#let render-header(document, width) = block(height: 15mm, spacing: 0pt, {
  set text(size: 10pt)
  fit-line(caption((options.school, document, labels.booklet + " " + data.code).filter(part => part != "").join("  ·  ")), width)
  show heading: set text(size: 17pt)
  show heading: element => block(above: 9pt, fit-line(element.body, width))
  heading(data.title)
})
#let sheet-margin = (x: 14mm, top: 14mm, bottom: 17mm)
#let sheet-size = if options.large_print { 14pt } else { 10pt }
#let sheet-width = paper.width - 2 * sheet-margin.x
