// Draws a row of small scatterplots of the same rows, and marks the row under the pointer in all of
// them. They are plain canvases, because a page may hold only a few WebGL contexts.

const drawnRows = new WeakMap()
const MARGIN = 7 // pixels, which leave room for the ring around a marked point
const REACH = 24 // how many pixels the pointer may be from the point that it marks

function add(tag, className, parent, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }))
}

// Return a function that gives a point's position in a card's canvas, in CSS pixels.
function placer({ canvas, plot }, steps) {
  const [across, up] = [canvas.clientWidth, canvas.clientHeight].map((size) => (size - 2 * MARGIN) / steps)
  return (point) => [MARGIN + across * plot.x[point], MARGIN + up * (steps - plot.y[point])]
}

function paintCard(card, { steps, codes, colours }) {
  const { canvas, plot } = card
  Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio })
  if (!plot.x) return
  const [context, place] = [canvas.getContext("2d"), placer(card, steps)]
  context.scale(devicePixelRatio, devicePixelRatio)
  context.globalAlpha = 0.75
  const radius = codes.length > 200 ? 1.7 : 2.6
  codes.forEach((code, point) => {
    context.beginPath()
    context.arc(...place(point), radius, 0, 2 * Math.PI)
    Object.assign(context, { fillStyle: colours[code] }).fill()
  })
}

// Ring the marked point in every plot, and describe its row under the plot that the user is on.
function showMark({ root, tip, cards, spec, marked }) {
  root.classList.toggle("lab-marking", Boolean(marked))
  tip.hidden = !marked
  for (const card of cards) {
    card.ring.hidden = !marked || !card.plot.x
    if (card.ring.hidden) continue
    const [x, y] = placer(card, spec.steps)(marked.point)
    Object.assign(card.ring.style, { left: `${x}px`, top: `${y}px`, background: spec.colours[spec.codes[marked.point]] })
  }
  if (!marked) return
  const [heading, text] = spec.rows[marked.point]
  tip.replaceChildren()
  add("b", "", tip, heading)
  if (text) add("div", "", tip, text)
  const [whole, box] = [root, marked.card.canvas].map((node) => node.getBoundingClientRect())
  tip.style.left = `${Math.max(0, Math.min(whole.width - tip.offsetWidth, box.left - whole.left))}px`
  tip.style.top = `${box.bottom - whole.top}px`
}

function mark(row, card, point) {
  row.marked = point >= 0 ? { card, point } : null
  showMark(row)
}

// Return the point that is nearest to the pointer, or -1 if there is none within reach.
function pointNear(card, steps, { offsetX, offsetY }) {
  const place = placer(card, steps)
  const distances = (card.plot.x ?? []).map((_, point) => {
    const [x, y] = place(point)
    return Math.hypot(x - offsetX, y - offsetY)
  })
  return distances.indexOf(Math.min(REACH, ...distances))
}

// Move the mark to the next point on the left or the right, for users of a keyboard.
function stepMark(row, card, event) {
  if (event.key === "Escape") return mark(row, card, -1)
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key]
  if (!step || !card.plot.x) return
  event.preventDefault()
  const order = [...card.plot.x.keys()].sort((a, b) => card.plot.x[a] - card.plot.x[b])
  const position = row.marked ? order.indexOf(row.marked.point) + step : Math.min(step, 0)
  mark(row, card, order.at(position % order.length))
}

function createCard(row) {
  const root = add("figure", "lab-small", row.grid)
  const title = add("figcaption", "", root)
  const frame = add("div", "lab-small-frame", root)
  const canvas = Object.assign(add("canvas", "", frame), { role: "img" })
  const [ring, note, scores] = [add("i", "lab-ring", frame), add("small", "", frame), add("dl", "", root)]
  const card = { root, title, canvas, ring, note, scores }
  canvas.onpointermove = canvas.onpointerdown = (event) => mark(row, card, pointNear(card, row.spec.steps, event))
  // A finger leaves as soon as it is lifted, so its mark stays until the next tap.
  canvas.onpointerleave = (event) => event.pointerType === "touch" || mark(row, card, -1)
  canvas.onkeydown = (event) => stepMark(row, card, event)
  canvas.onblur = () => row.marked?.card === card && mark(row, card, -1)
  return card
}

function fillCard(card, plot) {
  const { root, title, canvas, note, scores } = Object.assign(card, { plot })
  root.classList.toggle("lab-small-empty", !plot.x)
  root.style.setProperty("--method", plot.colour ?? "var(--st-border-color)")
  title.replaceChildren()
  if (plot.glyph) add("i", "", title, plot.glyph).ariaHidden = true
  add("b", "", title, plot.title).title = plot.title
  if (plot.rank) add("span", "", title, plot.rank)
  canvas.ariaLabel = `Scatterplot: ${plot.title}. The left and right arrow keys mark a point.`
  canvas.tabIndex = plot.x ? 0 : -1
  note.textContent = plot.note
  scores.replaceChildren()
  for (const [name, value] of plot.scores ?? []) {
    add("dt", "", scores, name)
    add("dd", "", scores, value)
  }
}

function paintRow(row) {
  for (const card of row.cards) paintCard(card, row.spec)
  showMark(row)
}

function createRow(parent) {
  const root = add("div", "lab-multiples", parent)
  const row = { root, grid: add("div", "lab-smalls", root), cards: [], marked: null }
  row.legend = add("div", "lab-legend", root)
  row.tip = Object.assign(add("div", "lab-small-tip", root), { role: "status" })
  row.resizer = new ResizeObserver(() => paintRow(row))
  row.resizer.observe(row.grid)
  return row
}

// Update the cards in place, so that nothing flickers and a mark stays while more runs come in.
function updateRow(row, spec) {
  if (String(spec.rows) !== String(row.spec?.rows) || spec.plots.length < row.cards.length) row.marked = null
  row.spec = spec
  for (const card of row.cards.splice(spec.plots.length)) card.root.remove()
  spec.plots.forEach((plot, index) => fillCard((row.cards[index] ??= createCard(row)), plot))
  row.legend.replaceChildren()
  for (const { name, colour, mark: shape } of spec.legend) {
    const entry = add("span", "", row.legend)
    add("i", shape, entry).style.background = colour
    entry.append(name)
  }
  paintRow(row)
}

// Draw or update a component's row of plots, and return a function that removes it.
export default function ({ parentElement, data }) {
  if (!drawnRows.has(parentElement)) drawnRows.set(parentElement, createRow(parentElement))
  const row = drawnRows.get(parentElement)
  updateRow(row, JSON.parse(data.spec))
  return () => {
    drawnRows.delete(parentElement)
    row.resizer.disconnect()
    row.root.remove()
  }
}
