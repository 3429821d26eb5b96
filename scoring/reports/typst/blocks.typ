// One function for each block of scoring/reports/document.py.
#import "/btd/style.typ": *
#import "/btd/markup.typ": markup

#let data = json("/data.json")
#let amber = rgb("#c2620a")
#let rule = 0.4pt + hairline.lighten(30%)

#let render-text(node) = if node.style == "plain" { par(node.text) } else if node.style == "hint" {
  par(text(size: 0.88em, fill: muted, node.text))
} else {
  let color = if node.style == "warning" { amber } else { accent }
  block(
    width: 100%, inset: (x: 0.8em, y: 0.65em), radius: (right: 3pt), breakable: false,
    fill: color.lighten(91%), stroke: (left: 2pt + color), text(size: 0.88em, node.text),
  )
}

#let render-metrics(node) = block(sticky: true, above: 1.2em, below: 1.2em, grid(
  columns: node.metrics.len(), column-gutter: 2.8em, row-gutter: 0.7em, align: bottom,
  ..node.metrics.map(element => text(size: 0.88em, fill: muted, element.label)),
  ..node.metrics.map(element => {
    text(size: if element.value.clusters().len() > 18 { 1.3em } else { 1.9em }, weight: "bold", element.value)
    if element.note != "" { text(fill: muted, " " + element.note) }
  }),
))

#let render-chart(node) = block(breakable: false, above: 1.2em, {
  image("/" + node.file, width: 100%, alt: node.alt)
  let render-entry(element) = box[#box(width: 1.3em, height: 0.6em, radius: 1pt, fill: rgb(element.color)) #element.label]
  block(above: 0.6em, text(size: 0.85em, fill: muted, node.legend.map(render-entry).join(h(1.4em))))
})

#let draw-bar(bar, reference-line) = box(width: 100%, height: 0.75em, {
  let color = rgb(bar.color)
  let get-radius(is-open) = if is-open { 0pt } else { 3pt }
  if reference-line != none {
    place(dx: reference-line * 1%, dy: -0.5em, line(angle: 90deg, length: 1.75em, stroke: (paint: muted, thickness: 0.6pt, dash: "dotted")))
  }
  place(horizon, dx: bar.low * 1%, rect(
    width: (bar.high - bar.low) * 1%, height: 5pt, fill: color.transparentize(65%),
    radius: (left: get-radius(bar.is_open_low), right: get-radius(bar.is_open_high)),
  ))
  place(horizon, dx: bar.point * 1% - 2.7pt, circle(radius: 2.7pt, fill: color))
})

#let render-table(node) = {
  let render-heading(column) = {
    set text(size: 0.85em, fill: muted)
    strong(column.heading)
    if column.ticks != () {
      block(width: 100%, height: 0.8em, above: 0.6em, for tick in column.ticks {
        place(dx: tick.position * 1% - 2em, box(width: 4em, align(center, tick.label)))
      })
    }
  }
  let render-cell((column, element)) = if element.bar != none { draw-bar(element.bar, column.reference_line) } else {
    if element.tag != "" and column.is_numeric { text(size: 0.8em, fill: amber, element.tag + " ") }
    element.text
    if element.tag != "" and not column.is_numeric { text(size: 0.8em, fill: amber, " " + element.tag) }
  }
  let widths = node.columns.map(column => if column.ticks != () { 1.5fr } else { auto })
  if node.columns.all(column => column.ticks == ()) { widths = widths.map(_ => 0.5fr) }
  widths.at(0) = 1fr
  table(
    columns: widths,
    align: node.columns.map(column => horizon + if column.is_numeric { right } else { left }),
    stroke: (_, y) => (bottom: if y == 0 { 0.6pt + hairline } else { rule }),
    inset: (x, _) => (y: 0.46em, left: if x == 0 { 0pt } else { 1.1em }, right: 0pt),
    table.header(..node.columns.map(render-heading)),
    ..node.rows.map(row => node.columns.zip(row).map(render-cell)).flatten(),
  )
}

#let render-example(element) = layout(area => block(width: 100%, breakable: false, {
  let item = data.items.at(element.item)
  set par(spacing: 0.65em)
  block(below: 0.6em, text(size: 0.78em, fill: muted, element.caption))
  markup(item.text, width: area.width)
  let render-choice((letter, blocks)) = box(grid(
    columns: 2, gutter: 0.35em, align: horizon,
    text(size: 0.8em, fill: muted, weight: "bold", letter), markup(blocks, width: area.width - 1.2em.to-absolute(), span: auto),
  ))
  if item.choices != () { block(above: 0.7em, item.choices.map(render-choice).join(h(1.1em, weak: true) + sym.zws)) }
}))

#let render-summary(element) = {
  block(below: 0.65em, text(size: 1.12em, weight: "bold", element.title))
  block(above: 0pt, text(size: 0.88em, fill: muted, element.note))
  for (name, line) in element.lines { block(above: 0.8em)[*#name:* #line] }
}

#let render-panels(node) = if node.is_stacked {
  for element in node.panels {
    block(
      width: 100%, breakable: false, inset: 0.9em, radius: (right: 4pt),
      fill: rgb(element.color).lighten(94%), stroke: (left: 3pt + rgb(element.color)),
      if element.examples == () { render-summary(element) } else {
        grid(columns: (1fr, 1fr), gutter: 1.6em, render-summary(element), stack(spacing: 1.1em, ..element.examples.map(render-example)))
      },
    )
  }
} else {
  let render-cell(element) = grid.cell(
    fill: rgb(element.color).lighten(if element.examples == () { 92% } else { 94% }), stroke: (top: 3pt + rgb(element.color)), inset: 0.9em,
    render-summary(element) + element.examples.map(item => block(width: 100%, above: 0.9em, inset: (top: 0.8em), stroke: (top: rule), render-example(item))).join(),
  )
  grid(columns: (1fr,) * node.panels.len(), column-gutter: 0.8em, ..node.panels.map(render-cell))
}

#let render-block(node) = (text: render-text, metrics: render-metrics, chart: render-chart, table: render-table, panels: render-panels).at(node.kind)(node)
