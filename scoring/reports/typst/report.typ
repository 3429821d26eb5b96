#import "/btd/style.typ": *
#import "blocks.typ": data, render-block

#show: document-style.with(title: data.title, paper: data.paper, size: 9.5pt, page-total: data.first_page == none, footer: (data.reports.first().title, data.reports.first().subtitle).join(" · "))
#show heading.where(level: 1): set text(size: 22pt, fill: ink)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)

#let render-report(report) = {
  block(width: 100%, stroke: (bottom: 1.5pt + accent), inset: (bottom: 0.9em), {
    heading(report.title)
    text(size: 10.5pt, fill: muted, report.subtitle)
  })
  for section in report.sections {
    heading(level: 2, section.title)
    section.blocks.map(render-block).join()
  }
}

// Lays `body` out wider and then scales it down, so that it still fills the page width.
#let scale-to-page(body) = layout(area => {
  let required-height = measure(block(width: area.width, body)).height
  if required-height <= area.height { return body }
  let factor = area.height / required-height
  let wide = block(width: area.width / factor, body)
  factor = calc.min(factor, area.height / measure(wide).height)
  place(scale(factor * 100%, reflow: true, wide))
})

#if data.first_page != none { counter(page).update(data.first_page) }
#for report in data.reports {
  if report.is_single_page {
    // Pupil reports are distributed separately, so they have no page numbers.
    page(footer: text(size: 7.5pt, fill: muted, data.footer), scale-to-page(render-report(report)))
  } else { render-report(report) }
}
