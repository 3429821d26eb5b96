// A self-tailored booklet's scoring tables, on two pages.
#import "parts.typ": *

#let strings = data.strings
#show: document-style.with(
  title: data.title + ": " + strings.document, paper: options.paper, size: 8.5pt,
  margin: sheet-margin, footer: render-footer(strings.document),
)
#show heading.where(level: 2): set block(above: 1.2em, below: 0.7em)

#let render-bold(value) = text(weight: "bold", fill: accent, value)

// Renders `rows` (the first is the header) in the largest font that fits `width` and `height`.
#let render-table(rows, width, height, shaded: (), ruled: ()) = {
  let column-count = calc.max(..rows.map(row => row.len()))
  let max-characters = calc.max(..rows.slice(1).map(row => row.slice(1).map(value => value.clusters().len())).flatten())
  let row-height = calc.min(14pt, height / rows.len())
  let column-width = calc.min(11mm, (width - 9mm) / (column-count - 1))
  set text(size: calc.min(8.5pt, row-height * 0.82, column-width / (0.572 * max-characters + 0.35)))
  table(
    columns: (9mm,) + (column-width,) * (column-count - 1), rows: row-height, inset: (left: 0pt, right: 1.5pt, y: 0pt), align: right + horizon,
    fill: (_, y) => if y in shaded { tint.darken(4%) },
    stroke: (x, y) => (
      bottom: if y == 0 { 0.8pt + accent } else if y in ruled { 0.4pt + hairline },
      right: if calc.rem(x, 5) == 0 and x < column-count - 1 { 0.4pt + hairline },
    ),
    table.header(..rows.first().map(render-bold)),
    ..rows.slice(1).map(row => (render-bold(row.first()), ..row.slice(1), ..(none,) * (column-count - row.len()))).flatten(),
  )
}

#let introduction = { render-header(strings.document, sheet-width); panel(data.notes.join(" ")) }
#let method = {
  heading(level: 2, strings.any-length)
  enum(..data.steps)
  par(text(fill: muted, data.example))
  heading(level: 2, strings.totals)
  let render-total((position, value)) = (table.cell(fill: tint, render-bold(str(position))), table.cell(align: left, value))
  let has-long-values = data.totals.any(value => value.len() > 6)
  let pair-count = if has-long-values or data.direct == none { 10 } else { 12 }
  set text(size: if has-long-values or data.direct != none { 7pt } else { 8pt })
  table(
    columns: (auto, 1fr) * pair-count, inset: (x: 2pt, y: 0.3em), align: right,
    stroke: (x, _) => (y: 0.4pt + hairline, left: if calc.even(x) { 0.4pt + hairline }),
    ..data.totals.enumerate().map(render-total).flatten(),
  )
}

#introduction
#if data.direct != none {
  let direct = data.direct
  let title = { heading(level: 2, direct.title); par(direct.how) }
  title
  context {
    let used-height = measure(introduction + title + method, width: sheet-width).height + 9mm
    let rows = (("", ..direct.scores), ..direct.rows, (strings.sem, ..direct.sems))
    let available-height = paper.height - sheet-margin.top - sheet-margin.bottom - used-height
    render-table(rows, sheet-width, available-height, shaded: (rows.len() - 1,), ruled: range(0, rows.len(), step: 5))
  }
}
#method

#page(flipped: data.is-landscape, {
  heading(level: 2, strings.adjustments)
  par(strings.columns)
  let (width, height) = if data.is-landscape { (paper.height, paper.width) } else { (paper.width, paper.height) }
  let header = (strings.tried, ..range(data.length-groups.last().sems.len()).map(str))
  let rows = (header,) + data.length-groups.map(group => (..group.rows, (strings.sem, ..group.sems))).sum()
  let shaded = data.length-groups.fold((0,), (end-rows, group) => end-rows + (end-rows.last() + group.rows.len() + 1,)).slice(1)
  render-table(rows, width - 2 * sheet-margin.x, height - sheet-margin.top - sheet-margin.bottom - 12mm, shaded: shaded)
})
