// Renders item text from ItemTextConverter.convert_blocks. The page's counterpart is static/css/markup.css.
#import "style.typ": hairline, raise-input-error, tint
#import "formula.typ": formula

#let min-scale = 60%
#let directions = (ltr: ltr, rtl: rtl)

// Typst lets wide content overflow the page, so it is scaled down or rejected.
#let scale-to-fit(body, required-width, bounds) = {
  if required-width <= bounds.width { return body }
  let factor = bounds.width / required-width * 100%
  if factor < min-scale and bounds.too-wide != none { raise-input-error(bounds.too-wide) }
  box(scale(factor, reflow: true, box(width: required-width + 1pt, body)))
}

#let render-image(attributes, bounds) = {
  let source = image.with("/" + attributes.src, alt: attributes.alt)
  let natural = measure(source())
  let intrinsic-width = if "pixels" in attributes { int(attributes.pixels) * 0.75pt } else { natural.width }
  let zoom = text.size / 11pt
  let max-height = calc.min(85mm * zoom, bounds.width * 1.1)
  box(source(width: calc.min(intrinsic-width * zoom, bounds.width, max-height * (natural.width / natural.height))))
}

// The pieces of a cell that cannot be broken across lines.
#let unbreakables(node) = if type(node) == str {
  node.split(regex("[\\s\u{200b}\\p{Han}]"))
} else if node.first() == "math" { (formula(node),) } else { node.at(2).map(unbreakables).flatten() }

#let render-node(node, bounds) = {
  if type(node) == str { return node }
  let (tag, attributes, children) = node
  let render-children(bounds) = children.map(child => render-node(child, bounds)).join()
  let indented = (..bounds, width: bounds.width - 18pt)
  let body = if tag == "math" {
    let equation = formula(node)
    let sized = if attributes.alttext.len() < 12 { equation } else {
      scale-to-fit(equation, measure(equation).width, bounds)
    }
    if "display" in attributes { block(width: 100%, spacing: 1.1em, align(center, sized)) } else { sized }
  } else if tag == "p" {
    if "class" in attributes { block(sticky: true, strong(render-children(bounds))) }
    else { render-children(bounds); parbreak() }
  } else if tag == "br" { linebreak() }
  else if tag == "strong" { strong(render-children(bounds)) }
  else if tag == "em" { emph(render-children(bounds)) }
  else if tag == "img" { render-image(attributes, bounds) }
  else if tag in ("code", "pre") {
    let code = text(size: 1.15em, raw(children.sum(default: ""), block: tag == "pre"))
    if tag == "pre" { block(code) } else { code }
  } else if tag == "ul" { list(..children.map(child => [#render-node(child, indented)])) }
  else if tag == "blockquote" { block(inset: (x: 9pt, y: 3pt), stroke: ((if attributes.at("dir", default: "ltr") == "rtl" { "right" } else { "left" }): 1.5pt + hairline), render-children(indented)) }
  else if tag == "table" {
    let rows = children.map(section => section.at(2)).sum().map(row => row.at(2))
    let column-count = rows.first().len()
    let cell(entry) = table.cell(
      align: horizon + (left: left, center: center, right: right, start: start).at(entry.at(1).at("class", default: "start")),
      fill: if entry.first() == "th" { tint },
      text(weight: if entry.first() == "th" { "bold" } else { "regular" }, [#render-node(entry, (..bounds, width: bounds.width - 12pt))]),
    )
    let body = table(
      columns: column-count, stroke: 0.5pt + hairline.darken(25%), inset: (x: 6pt, y: 0.5em),
      table.header(..rows.first().map(cell)), ..rows.slice(1).sum(default: ()).map(cell),
    )
    block({
      let required-width = measure(body).width
      if required-width > bounds.width {
        let measure-column(column) = calc.max(0pt, ..rows.map(row => unbreakables(row.at(column))).flatten().map(piece => measure(strong(piece)).width))
        required-width = range(column-count).map(column => measure-column(column) + 13pt).sum()
      }
      scale-to-fit(body, required-width, bounds)
    })
  } else { render-children(bounds) }
  let dir = attributes.at("dir", default: bounds.dir)
  if dir == bounds.dir { body } else { block(width: bounds.span, text(dir: directions.at(dir), body)) }
}

// `width` is the available width, and `dir` the direction around it. With `span: auto` a
// block of the other direction is not moved to the opposite edge. `too-wide` is the
// error message for content that cannot fit. With a `width`, call it in a `context`: one around many
// texts is twice as fast as one in each.
#let markup(blocks, width: auto, dir: "ltr", span: 100%, too-wide: none) = {
  let render-blocks(width) = [#blocks.map(node => render-node(node, (width: width, dir: dir, span: span, too-wide: too-wide))).join()]
  if width == auto { layout(area => render-blocks(area.width)) } else { render-blocks(width) }
}
