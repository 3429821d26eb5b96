// The answer sheet and the key: one grid, so that the key can be laid beside a pupil's sheet.
#import "parts.typ": *
#import "/btd/markup.typ": markup, unbreakables

#let (strings, rows, is-key) = (data.strings, data.rows, data.is-key)
#show: document-style.with(
  title: data.title + ": " + strings.document, paper: options.paper, size: sheet-size,
  margin: sheet-margin, footer: render-footer(strings.document),
)

#let height = paper.height - sheet-margin.top - sheet-margin.bottom
#let gutter = 4mm
#let min-row-height = 2.05 * sheet-size
#let header-row = 1.9 * sheet-size
#let widths = (2.3 * sheet-size, 1fr, 2.3 * sheet-size, if data.is-polytomous { 3.2 } else { 2.3 } * sheet-size)

#let page-header = render-header(strings.document, sheet-width - qr-size - 3mm)
#let name-block = block(spacing: 0pt, width: sheet-width - qr-size - 3mm, name-lines)
#let pupil-head = { page-header; name-block; v(0.5em); record-boxes; par(text(size: 0.9em, strings.reminder)); counters }
#let key-head = {
  page-header
  panel({ strong(strings.how-to-count); h(1em); text(fill: muted, strings.keep); enum(spacing: 0.75em, ..data.marking-steps) })
}

// Packs rows column by column, with at most `lines` lines in each column.
#let pack-rows(rows, column-count, lines) = {
  let columns = ((),)
  let (used-lines, row-count) = (0, 0)
  for row in rows {
    if used-lines + row.lines > lines and used-lines > 0 {
      if columns.len() == column-count { break }
      columns.push(())
      used-lines = 0
    }
    columns.last().push(row)
    used-lines += row.lines
    row-count += 1
  }
  (columns: columns, row-count: row-count, lines: lines)
}
#let balance-rows(rows, column-count, lines) = {
  let min-lines = calc.ceil(rows.map(row => row.lines).sum() / column-count)
  for line-limit in range(min-lines, lines) {
    let page = pack-rows(rows, column-count, line-limit)
    if page.row-count == rows.len() { return page }
  }
  pack-rows(rows, column-count, lines)
}

#context {
  let head-height = calc.max(..(pupil-head, key-head).map(head => measure(head, width: sheet-width).height)) + 4mm
  let later-height = 15mm + 2.3 * sheet-size + 5mm
  let count-lines(head) = calc.max(3, calc.floor((height - head - header-row - 1pt) / min-row-height))
  let total-lines = rows.map(row => row.lines).sum(default: 0)
  let column-count = if options.large_print or total-lines <= 2 * count-lines(head-height) or rows.any(row => row.lines > 2) { 2 } else { 3 }
  let column-width = (sheet-width - (column-count - 1) * gutter) / column-count
  let answer-width = column-width - widths.filter(width => width != 1fr).sum() - 6pt

  let render-key(row) = text(size: 0.95em, markup(row.key, width: answer-width))
  let fits-cell(row) = measure(render-key(row), width: answer-width).height <= row.lines * min-row-height - 2pt and row.key.map(unbreakables).flatten().all(
    piece => measure(strong(piece)).width <= answer-width,
  )
  let render-answer(row) = if is-key and row.correct-options == () {
    if row.key == () { text(size: 0.8em, fill: muted, strings.no-key) }
    else if fits-cell(row) { render-key(row) }
    else { text(size: 0.8em, style: "italic", strings.see-below) }
  } else if row.options != () {
    let render-bubbles(row-options) = fit-line(row-options.map(option => draw-bubble(option, is-selected: is-key and option in row.correct-options)).join(h(0.3em)), answer-width)
    stack(spacing: 0.4em, ..row.options.chunks(6).map(render-bubbles))
  }
  let render-cells(row) = (
    table.cell(fill: if not row.is-trial { tint }, text(weight: "bold", fill: accent, row.label)),
    table.cell(align: start + horizon, inset: (x: 3pt), render-answer(row)),
    ..if row.is-trial { (table.cell(colspan: 2, caption(labels.extra)),) }
    else if is-key { (none, none) }
    else { (draw-square(none), if data.is-polytomous { draw-score-box(row.max-score) }) },
  )

  let (remaining-rows, head) = (rows, head-height)
  while remaining-rows != () {
    let page = balance-rows(remaining-rows, column-count, count-lines(head))
    let row-height = calc.min(1.5 * min-row-height, (height - head - header-row - 1pt) / page.lines)
    if remaining-rows.len() < rows.len() { pagebreak() }
    block(height: head, spacing: 0pt, if remaining-rows.len() < rows.len() { page-header; if not is-key { name-block } } else if is-key { key-head } else { pupil-head })
    let render-column(rows) = table(
      columns: widths, rows: (header-row, ..rows.map(row => row.lines * row-height)),
      align: center + horizon, inset: 0pt, stroke: (_, y) => if y > 0 { 0.5pt + hairline.darken(20%) },
      table.header(..("", labels.answer, labels.cannot, if data.is-polytomous { labels.score } else { labels.right }).map(
        name => par(leading: 0.3em, text(size: 0.68em, weight: "bold", fill: muted, name)),
      )),
      ..rows.map(render-cells).flatten(),
    )
    block(spacing: 0pt, grid(columns: (column-width,) * column-count, column-gutter: gutter, ..page.columns.map(render-column)))
    remaining-rows = remaining-rows.slice(page.row-count)
    head = later-height
  }

  let overflow-rows = if is-key { rows.filter(row => row.key != () and not fits-cell(row)) } else { () }
  if overflow-rows != () {
    heading(level: 2, bookmarked: false, strings.longer)
    grid(columns: (2.5em, 1fr), row-gutter: 1em, ..overflow-rows.map(row => (text(weight: "bold", fill: accent, row.label), markup(row.key))).flatten())
  }
}
