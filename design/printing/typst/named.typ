// Each pupil's name, start and QR code over the blank sheet, which is embedded once.
#import "parts.typ": *

#show: document-style.with(title: data.title, paper: options.paper, size: sheet-size)
#set page(margin: 0pt, footer: none)

#let name-width = (sheet-width - qr-size - 3mm - 2 * sheet-size) * 3.2 / 5.4 - 3.2 * sheet-size
#let sheets = range(1, data.pages + 1).map(page => place(pdf.artifact(image("/sheet.pdf", page: page, width: 100%))))
#let render-overlay(x, y, body) = place(dx: sheet-margin.x + x, dy: sheet-margin.top + y, body)

#for pupil in data.pupils {
  for (index, sheet) in sheets.enumerate() {
    pagebreak(weak: true)
    sheet
    render-overlay(3.2 * sheet-size, 15mm + sheet-size, fit-line(text(size: 1.25em, weight: "bold", pupil.name), name-width))
    if index > 0 { continue }
    if pupil.start != "" {
      render-overlay(0pt, 15mm - 2pt, text(size: 0.85em, fill: accent, weight: "bold", pupil.start))
    }
    if pupil.qr != "" {
      render-overlay(sheet-width - qr-size, -1mm, image("/" + pupil.qr, width: qr-size, scaling: "pixelated", alt: "QR"))
    }
  }
  // Pad to an even page count, so that two pupils never share a sheet in duplex printing.
  if data.pages > 1 and calc.odd(data.pages) { page[] }
}
