// Renders the MathML tree of markup/formulas.py. A node is (tag, attributes, children).
#import "style.typ": typefaces

#let fences = "()[]{}|‖∥⟨⟩⌊⌋⌈⌉⟦⟧\u{2063}".codepoints()
#let invisible-operators = ("\u{2061}", "\u{2062}", "\u{2063}")
#let accents = (
  "ˆ": "\u{302}", "^": "\u{302}", "˜": "\u{303}", "~": "\u{303}", "¯": "\u{304}", "˘": "\u{306}",
  "˙": "\u{307}", "¨": "\u{308}", "˚": "\u{30a}", "ˇ": "\u{30c}", "´": "\u{301}", "ˊ": "\u{301}",
  "`": "\u{300}", "ˋ": "\u{300}", "→": "\u{20d7}", "←": "\u{20d6}", "↔": "\u{20e1}",
)
#let spans = (
  "⏞": math.overbrace, "⏟": math.underbrace, "⎴": math.overbracket, "⎵": math.underbracket,
  "⏜": math.overparen, "⏝": math.underparen,
)
#let units = (em: 1em, ex: 0.45em, rem: 1em, pt: 1pt, px: 0.75pt, mm: 1mm, cm: 1cm, "in": 1in)

#let parse-length(value) = {
  let match = value.match(regex("^(-?[\\d.]+)([a-z]+)$"))
  if match == none { 0pt } else { float(match.captures.first()) * units.at(match.captures.last(), default: 1pt) }
}

#let extract-text(node) = if type(node) == str { node } else { node.at(2).map(extract-text).sum(default: "") }
#let render-glyph(value) = if value.clusters().len() == 1 { [#symbol(value)] } else { [#value] }
#let has-class(node, name) = name in node.at(1).at("class", default: "").split()
#let is-fence(node) = (
  node.first() == "mo" and extract-text(node) in fences
    and node.at(1).at("stretchy", default: "") != "false" and "minsize" not in node.at(1)
)

#let render-operator(attributes, sign) = {
  let get-space(side) = if attributes.at(side, default: "0") != "0" { h(parse-length(attributes.at(side))) } else { [] }
  if sign in invisible-operators { return get-space("lspace") + get-space("rspace") }
  let body = render-glyph(sign)
  if "minsize" in attributes { body = math.stretch(body, size: parse-length(attributes.minsize)) }
  // Typst spaces operators as TeX does, so only spacing that is given in full overrides it.
  if "lspace" in attributes and "rspace" in attributes and sign not in "∑∏∫∬∭∮⋃⋂" {
    get-space("lspace") + math.class("normal", body) + get-space("rspace")
  } else if attributes.at("rspace", default: "") == "0" and sign in (",", ";", ":") {
    math.class("normal", body)
  } else { body }
}

#let render-text(node) = {
  if type(node) == str { return node }
  let inner = node.at(2).map(render-text).join()
  if node.first() == "b" { text(weight: "bold", inner) }
  else if node.first() == "i" { text(style: "italic", inner) }
  else { inner }
}

#let render-cell(node, body) = {
  let get-stroke(side) = if has-class(node, "rule-" + side) { 0.05em }
  let get-inset(side) = if has-class(node, "tight-" + side) { 0em } else if has-class(node, "wide-" + side) { 1em } else { 0.4em }
  grid.cell(
    align: horizon + if has-class(node, "left") { left } else if has-class(node, "right") { right } else { center },
    inset: (y: 0.2em, left: get-inset("left"), right: get-inset("right")),
    stroke: ("top", "bottom", "left", "right").filter(side => get-stroke(side) != none).map(side => (side, get-stroke(side))).to-dict(),
    box(height: 0.9em, baseline: 0.22em) + body, // the strut keeps a row's baselines level
  )
}

#let render-node(node) = {
  let (tag, attributes, children) = node
  if tag == "mn" { return [#extract-text(node)] }
  if tag == "mo" { return render-operator(attributes, extract-text(node)) }
  if tag == "mi" {
    let body = render-glyph(extract-text(node))
    return math.class("normal", if "mathvariant" in attributes { math.upright(body) } else { body })
  }
  if tag == "mtext" { return box(text(font: typefaces, size: 0.9em, render-text(node))) }
  if tag == "mspace" { return h(parse-length(attributes.at("width", default: "0"))) }

  let parts = if tag != "mtable" { children.map(render-node) }
  let joined = if parts != none { parts.sum(default: []) }
  let body = if tag == "mtable" {
    let columns = calc.max(1, ..children.map(row => row.at(2).len()))
    let cells = children.map(row => {
      let row-cells = row.at(2).map(entry => {
        let inner = render-node(entry)
        if attributes.at("displaystyle", default: "") == "true" { inner = math.display(inner) }
        // An operator that opens an aligned column keeps its space.
        if has-class(entry, "tight-left") { inner = math.class("normal", []) + inner }
        render-cell(entry, math.equation(alt: extract-text(entry) + " ", inner))
      })
      row-cells + (none,) * (columns - row-cells.len())
    })
    math.vec(delim: none, box(text(top-edge: "bounds", bottom-edge: "bounds", grid(columns: columns, ..cells.flatten()))))
  } else if tag == "mfrac" {
    if attributes.at("linethickness", default: "") == "0" { math.vec(delim: none, ..parts) } else { math.frac(..parts) }
  } else if tag == "msqrt" { math.sqrt(joined) }
  else if tag == "mroot" { math.root(parts.last(), parts.first()) }
  else if tag in ("msub", "msup", "msubsup") {
    let superscript = if tag != "msub" {
      let primes = ("′", "″", "‴").position(prime => prime == extract-text(children.last()))
      if primes == none { parts.last() } else { math.primes(primes + 1) }
    }
    math.attach(math.scripts(parts.first()), br: if tag != "msup" { parts.at(1) }, tr: superscript)
  } else if tag in ("mover", "munder", "munderover") {
    let (base, mark) = (parts.first(), extract-text(children.last()))
    if "accent" in attributes or "accentunder" in attributes {
      if mark in spans { spans.at(mark)(base) }
      else if mark in ("\u{332}", "\u{305}", "‾", "_") { if tag == "mover" { math.overline(base) } else { math.underline(base) } }
      else if tag == "mover" and mark.codepoints().len() == 1 { math.accent(base, accents.at(mark, default: mark)) }
      else { math.attach(math.limits(base), ..((if tag == "mover" { "t" } else { "b" }): math.stretch(parts.last()))) }
    } else {
      if children.first().first() == "mo" and extract-text(children.first()) in "→←↔⇒⇐⇔⇌" { base = math.stretch(base) }
      math.attach(math.limits(base), b: if tag != "mover" { parts.at(1) }, t: if tag != "munder" { parts.last() })
    }
  } else if tag == "menclose" {
    let marks = attributes.at("notation", default: "").split()
    if "box" in marks {
      math.vec(delim: none, box(stroke: 0.05em, inset: 0.25em, text(top-edge: "bounds", bottom-edge: "bounds", math.equation(alt: extract-text(node) + " ", math.display(joined)))))
    } else if "horizontalstrike" in marks { math.cancel(joined, angle: 90deg) }
    else { math.cancel(joined, cross: marks.len() > 1, inverted: marks == ("downdiagonalstrike",)) }
  } else if tag == "mphantom" { hide(joined) }
  else if tag == "mrow" and children.len() > 1 and is-fence(children.first()) and is-fence(children.last()) {
    let (open-fence, ..inner, close-fence) = children
    let render-fence(fence) = if extract-text(fence) not in invisible-operators { render-glyph(extract-text(fence)) }
    let render-inner(child, part) = if is-fence(child) { math.mid(render-glyph(extract-text(child))) } else { part }
    math.lr(render-fence(open-fence) + inner.zip(parts.slice(1)).map(pair => render-inner(..pair)).sum(default: []) + render-fence(close-fence))
  } else { joined }

  if tag != "mtable" and "displaystyle" in attributes {
    let level = attributes.at("scriptlevel", default: "0")
    let size = if attributes.displaystyle == "true" { math.display } else { ("1": math.script, "2": math.sscript).at(level, default: math.inline) }
    body = size(body, cramped: false)
  }
  if "mathcolor" in attributes { text(fill: rgb(attributes.mathcolor), body) } else { body }
}

#let is-tall(node) = type(node) != str and (node.first() in ("mfrac", "mtable", "munderover", "munder", "menclose") or node.at(2).any(is-tall))

// A fraction in a line of text is full size, and a formula is never broken, as on the screen.
#let formula(node) = {
  set text(dir: ltr, size: 1.12em)
  show math.equation: set text(font: ("STIX Two Math", ..typefaces), weight: "regular")
  let equation = math.equation(alt: node.at(1).alt, math.display(render-node(node)))
  // Typst lets a tall formula reach into the space between lines, unless there is none.
  if is-tall(node) { box(inset: (y: 0.05em), { set par(leading: 0pt); equation }) } else { box(equation) }
}
