// The style of every PDF. Tints are light, since most pages go through a photocopier.

#let ink = rgb("#1b272e")
#let accent = rgb("#0f5753")
#let muted = rgb("#51616a")
#let hairline = rgb("#b4bfc4")
#let tint = rgb("#e7f3f1")

#let typefaces = (
  "Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew", "Noto Sans Devanagari", "Noto Sans Bengali",
  "Noto Sans Tamil", "Noto Sans Thai", "STIX Two Math", "Noto Sans Symbols2", "Noto Sans Symbols",
  "Noto Sans CJK SC",
)
#let papers = (a4: (width: 210mm, height: 297mm), letter: (width: 8.5in, height: 11in))

// render_pdf raises `message` as an InputError. Code points survive Typst's quoting.
#let raise-input-error(message) = panic("input-error " + message.codepoints().map(c => str(c.to-unicode())).join(" "))

// A small heading over a value or a box.
#let caption(body) = text(size: 0.8em, fill: muted, weight: "bold", body)

#let panel(body, ..options) = block(
  width: 100%, fill: tint, radius: 5pt, inset: 0.9em, ..options, body,
)

// One line, scaled down if it would be wider than `width`.
#let fit-line(body, width) = context {
  let natural = measure(body).width
  if natural <= width { body } else { box(scale(width / natural * 100%, reflow: true, box(width: natural + 1pt, body))) }
}

// #show: document-style.with(title: …, paper: "a4", footer: …). `page-options` go to `page`.
#let document-style(title: "", paper: "a4", size: 10pt, footer: none, page-total: true, ..page-options, body) = {
  set document(title: title, date: none)
  set text(font: typefaces, size: size, fill: ink, hyphenate: false)
  set par(leading: 0.62em, spacing: 0.95em)
  set page(
    ..papers.at(paper),
    margin: (x: 17mm, top: 16mm, bottom: 19mm),
    footer: context {
      set text(size: 0.8 * size, fill: muted)
      let number = counter(page).display(if page-total { "1 / 1" } else { "1" }, both: page-total)
      layout(area => grid(columns: (1fr, auto), fit-line(footer, area.width - 20mm), number))
    },
    ..page-options.named(),
  )
  show heading: set text(fill: accent, weight: "bold")
  show heading.where(level: 1): set text(size: 1.8 * size)
  show heading.where(level: 2): set text(size: 1.15 * size)
  body
}
