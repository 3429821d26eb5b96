#import "parts.typ": *
#import "/btd/markup.typ": directions, markup

#let strings = data.strings
// A saddle-stitched booklet is set at its real size, half a sheet, and not shrunk afterwards.
#let is-saddle = options.saddle_stitch
#let page-size = if is-saddle { (width: paper.height / 2, height: paper.width) } else { paper }
#let margin = if is-saddle { (x: 12mm, top: 13mm, bottom: 17mm) } else { (x: 18mm, top: 18mm, bottom: 21mm) }
#let size = if options.large_print { 18pt } else if is-saddle or options.columns > 1 { 10.5pt } else { 11.5pt }
#let gutter = 8mm
#let full-width = page-size.width - 2 * margin.x
#let column-width = (full-width - (options.columns - 1) * gutter) / options.columns
#let column-height = page-size.height - margin.top - margin.bottom
#let indent = 3.1 * size
#let text-width = column-width - indent

#show: document-style.with(title: data.title, size: size, footer: render-footer(data.title), ..page-size, margin: margin)

// Diagram of the stopping rule: forwards until the cross limit, then backwards.
#let navigation-diagram = if rule != none {
  let (element-count, start, turn) = (18, 4, 15)
  let step = full-width / element-count
  let crossed = (15, 14, 12, 11, 13, 9, 7, 10, 8).slice(0, calc.min(rule.crosses, 9))
  let draw-arrow(from, to, title) = {
    let (near, far) = (calc.min(from, to), calc.max(from, to))
    let tip = if to > from { 1 } else { -1 } * 6pt
    place(dx: near * step, dy: 1.3em, line(length: (far - near) * step, stroke: 1.4pt + accent))
    place(dx: to * step, dy: 1.3em, polygon(fill: accent, (tip / 2, 0pt), (-tip, -4pt), (-tip, 4pt)))
    place(dx: near * step, box(width: (far - near) * step, align(center, fit-line(text(weight: "bold", fill: accent, title), (far - near) * step))))
  }
  let draw-tile(index) = box(
    width: step - 3pt, height: 2.1em, radius: 3pt,
    stroke: if index in range(1, turn + 1) { 0.9pt + accent } else { 0.6pt + hairline },
    fill: if index == start { accent } else if index in range(1, turn + 1) { tint },
    align(center + horizon, if index == start { fit-line(text(fill: white, weight: "bold", labels.start), step - 6pt) } else if index in crossed { text(size: 1.5em, "×") }),
  )
  set text(size: if is-saddle { 8pt } else { 0.85 * size })
  pdf.artifact(block(width: 100%, breakable: false, {
    block(height: 1.9em, spacing: 0pt, { draw-arrow(start + 0.2, turn + 0.8, strings.forwards); draw-arrow(start - 0.2, 0.9, strings.backwards) })
    block(spacing: 0.4em, grid(columns: (step,) * element-count, align: center, ..range(element-count).map(draw-tile)))
    text(fill: muted, [#strings.easier #h(1fr) #strings.harder])
  }))
}

#let record-area = {
  set text(size: if is-saddle { calc.min(size - 1.5pt, 11pt) } else { calc.min(size - 1pt, 14pt) })
  block(breakable: false, { record-boxes; counters })
}

// A compact cover has its title beside the code, no diagram, and inline step headings.
#let render-cover(is-compact: false) = {
  let school = layout(area => fit-line(text(weight: "bold", fill: muted, options.school), area.width))
  let title = {
    show heading: set text(size: if is-compact { 1.25em } else if is-saddle { 1.9em } else { 2.5em } / 1.8 * if not is-compact and (options.large_print or data.title.len() > 50) { 0.7 } else { 1 })
    heading(data.title)
  }
  grid(
    columns: (1fr, auto), gutter: 1em, align: horizon,
    if is-compact { if options.school != "" { school }; title } else { school },
    box(stroke: 0.8pt + accent, radius: 4pt, inset: 0.55em, text(size: 0.85em, fill: accent)[#labels.booklet *#data.code*]),
  )
  if not is-compact { v(if is-saddle or options.write_in { 0.2em } else { 2em }); title }
  // Only name-lines has blank space at its top, so only it may follow the rule without a gap.
  block(above: if is-compact { 0.5em } else { 1.1em }, below: if is-compact and options.write_in { 0pt } else { auto }, line(length: 100%, stroke: 2pt + accent))
  if options.write_in { name-lines }
  // A large-print saddle-stitched cover overflows, and the boxes must be on the page with the name.
  if options.write_in and options.large_print { record-area }
  par(data.notes)
  if data.instructions != () {
    panel(context markup(data.instructions, width: full-width - 1.8 * size, too-wide: strings.instructions-too-wide))
  }
  if not is-compact { v(0.3em); heading(level: 2, strings.what-to-do); v(0.3em) }
  for (number, (lead, rest)) in data.steps.enumerate(start: 1) {
    block(breakable: false, spacing: if is-saddle or is-compact { 0.9em } else if options.write_in { 1.1em } else { 1.5em }, grid(
      columns: (if is-compact { 2.1em } else { 2.5em }, 1fr),
      move(dy: -0.3em, box(width: 1.7em, height: 1.7em, radius: 50%, fill: accent, align(center + horizon, text(fill: white, weight: "bold", str(number))))),
      if is-saddle or is-compact { [*#lead* #rest] } else { [*#lead* \ #rest] },
    ))
  }
  if not (is-compact or is-saddle and options.write_in) { v(0.6em); navigation-diagram }
  if options.write_in and not options.large_print { v(0.4em); record-area }
}

#let get-direction(question) = if question.text == () { "ltr" } else { question.text.first().at(1).dir }

// Uses the first layout that fits: one row, two columns, or one column.
#let render-choices(question) = {
  let make-choice-renderer(width) = ((letter, blocks)) => grid(
    columns: (2em, auto), align: horizon + start, draw-bubble(letter),
    markup(blocks, width: width - 2 * size, dir: get-direction(question), span: auto, too-wide: question.too-wide),
  )
  let rendered-choices = question.choices.map(make-choice-renderer(text-width))
  let max-width = calc.max(..rendered-choices.map(choice => measure(choice).width)) + 1.2 * size
  let element-count = rendered-choices.len()
  let column-count = (element-count, 2, 1).find(column-count => column-count == 1 or max-width * column-count <= text-width)
  let width = if column-count == 1 { 1fr } else { calc.min(text-width / column-count, calc.max(max-width + size, 7 * size)) }
  grid(columns: (width,) * column-count, row-gutter: 0.7em, align: horizon, ..rendered-choices)
}

#let render-answer-space(question) = {
  let answer = if question.choices != () { none }
  else if question.options != () { question.options.map(draw-bubble).join(h(0.6em)) }
  else { box(width: if question.lines > 1 { 100% } else { calc.min(15 * size, text-width) }, height: 0.4em + 1.7em * question.lines, stroke: box-stroke, radius: 3pt) }
  let marks = if not question.is-trial {
    grid(
      columns: 4, align: horizon, column-gutter: (0.4em, 0.8em, 0.4em),
      caption(labels.cannot), draw-square(none),
      ..if question.max-score != none { (caption(labels.score), draw-score-box(question.max-score)) },
    )
  }
  if text-width > 29 * size { grid(columns: (1fr, auto), gutter: 1em, align: bottom, answer, marks) }
  else { if answer != none { block(spacing: 0.7em, answer) }; block(spacing: 0.7em, width: 100%, align(right, marks)) }
}

#let render-passage(question, index) = block(
  width: 100%, stroke: 0.8pt + hairline, radius: 4pt, inset: 0.9em, above: 1em, below: 0.3em, {
    block(sticky: true, [#caption(question.passage.title)#label("passage-" + str(index))])
    context markup(question.passage.text, width: column-width - 1.8 * size, too-wide: question.too-wide)
  },
)

#let render-note(message) = block(spacing: 0.8em, text(size: 0.85em, fill: muted, style: "italic", dir: ltr, message))

#let render-question(question) = context block(
  width: 100%, breakable: false, spacing: 0pt, inset: (y: 1.05em), stroke: (bottom: 0.5pt + hairline),
  text(dir: directions.at(get-direction(question)), grid(
    columns: (indent, 1fr),
    [#move(dy: -0.42em, draw-badge(question.label, is-trial: question.is-trial))<question>],
    {
      if question.is-trial { render-note(labels.extra) }
      if "passage-reference" in question {
        let page = query(label("passage-" + str(question.passage-reference.index))).map(match => str(match.location().page()))
        render-note(question.passage-reference.note.replace("{page}", page.sum(default: "")))
      }
      if question.reference != "" { par(question.reference) }
      markup(question.text, width: text-width, dir: get-direction(question), too-wide: question.too-wide)
      if question.hint != "" { render-note(question.hint) }
      if question.choices != () { render-choices(question) }
      if options.write_in { render-answer-space(question) }
    },
  )),
)

// Use the first cover variant that fits one page. If none fits, keep the full font size and overflow.
#context {
  let sizes = if options.large_print { (size, 17pt, 16pt) } else { (size,) }
  let variants = (render-cover(), ..sizes.map(size => text(size: size, render-cover(is-compact: true))))
  let fits-page(variant) = measure(variant, width: full-width).height <= column-height
  let match = variants.find(fits-page)
  if match == none { variants.at(1) } else { match }
}
#set page(columns: options.columns)
#set columns(gutter: gutter)
#pagebreak(weak: true)
#for (index, question) in data.questions.enumerate() {
  if "passage" in question { render-passage(question, index) }
  block(spacing: 0pt, sticky: index == data.questions.len() - 1, render-question(question))
}
#block(above: 1em, width: 100%, align(center, caption(strings.end)))

// An unbreakable block that is taller than the page silently loses its end. Nothing can follow such
// a block in its column, so only each column's last question is measured, which halves the time.
#context {
  let positions = query(<question>).map(badge => badge.location().position())
  for (question, position, next) in data.questions.zip(positions, positions.slice(calc.min(1, positions.len())) + (none,)) {
    let is-last = next == none or next.page != position.page or next.y <= position.y or calc.abs(next.x - position.x) > 1pt
    if is-last and measure(render-question(question), width: column-width).height > column-height {
      raise-input-error(question.too-tall)
    }
  }
}
