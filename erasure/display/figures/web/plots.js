// Draws a grid of Plotly figures, and updates them in place so that nothing flickers.

const boards = new WeakMap()

function plotlyReady() {
  return window.labPlotly ?? new Promise((resolve) =>
    window.addEventListener("lab-plotly", () => resolve(window.labPlotly), { once: true }))
}

function element(tag, className, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }))
}

function drawLegend(legend, entries) {
  legend.replaceChildren()
  for (const { name, colour, mark, glyph } of entries) {
    const entry = element("span", "", legend)
    if (glyph) Object.assign(element("b", "", entry), { textContent: glyph }).style.color = colour
    else element("i", mark, entry).style.background = colour
    entry.append(name)
  }
}

function themed(layout, root) {
  const style = getComputedStyle(root)
  const theme = (name) => style.getPropertyValue(`--st-${name}`).trim()
  const size = Number(style.getPropertyValue("--lab-plot-font")) || 12
  const axis = (own) => ({
    gridcolor: "rgba(138,143,156,0.16)",
    ...own,
    title: { font: { size }, ...own?.title },
  })
  return {
    ...layout,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: theme("font"), color: theme("text-color"), size },
    hoverlabel: {
      bgcolor: theme("secondary-background-color"),
      bordercolor: theme("border-color"),
      font: { family: theme("font"), color: theme("text-color"), size: 13 },
      align: "left",
    },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8A8F9C", activecolor: theme("primary-color") },
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
  }
}

function createBoard(parent) {
  const root = element("div", "lab-plots", parent)
  const grid = element("div", "lab-grid", root)
  const bar = element("div", "lab-bar", root)
  const legend = element("div", "lab-legend", bar)
  const morph = element("label", "lab-morph", bar)
  morph.append("Before")
  const slider = Object.assign(element("input", "", morph), { type: "range", max: 1, step: 0.01 })
  slider.ariaLabel = "Move the points from before to after"
  morph.append("After")
  bar.hidden = true
  const board = { root, grid, bar, legend, morph, slider, plots: [], queue: Promise.resolve() }
  board.resizer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.data && target.offsetParent) window.labPlotly.Plots.resize(target)
    }
  })
  return board
}

function fitCards(board, Plotly, { figures, height, minWidth, fill }) {
  const column = `minmax(min(${minWidth}px, 100%), 1fr)`
  board.grid.style.gridTemplateColumns = `repeat(${fill ? "auto-fill" : "auto-fit"}, ${column})`
  for (const plot of board.plots.splice(figures.length)) {
    Plotly.purge(plot)
    plot.parentElement.remove()
  }
  figures.forEach(({ layout: { meta } }, index) => {
    if (!board.plots[index]) {
      const card = element("div", "lab-card", board.grid)
      element("div", "lab-title", card)
      element("div", "lab-legend", card)
      board.plots[index] = element("div", "lab-plot", card)
      board.resizer.observe(board.plots[index])
    }
    const [title, legend, plot] = board.plots[index].parentElement.children
    title.textContent = meta.title
    meta.help ? (title.title = meta.help) : title.removeAttribute("title")
    drawLegend(legend, meta.legend)
    plot.style.height = `${height}px`
    plot.ariaLabel = meta.title
  })
}

// Plotly's Python side packs arrays as base64.
function unpack(key, value) {
  if (!value?.bdata || value.shape) return value
  const types = { f4: Float32Array, f8: Float64Array, i4: Int32Array, u1: Uint8Array }
  if (!types[value.dtype]) return value
  const bytes = Uint8Array.from(atob(value.bdata), (character) => character.charCodeAt(0))
  return new types[value.dtype](bytes.buffer)
}

async function draw(board, component) {
  const Plotly = await plotlyReady()
  const { spec: text, selected } = component.data
  const spec = JSON.parse(text, unpack)
  fitCards(board, Plotly, spec)
  board.bar.hidden = !spec.legend
  drawLegend(board.legend, spec.legend ?? [])
  board.morph.hidden = true
  const pair = selected ? preparePair(board, spec, selected) : null
  if (spec.film) prepareFilm(board, Plotly, spec, component)
  const config = {
    displaylogo: false,
    displayModeBar: pair ? "hover" : false,
    modeBarButtons: [["lasso2d", "select2d", "zoom2d", "resetScale2d", "toImage"]],
  }
  await Promise.all(spec.figures.map(({ data, layout }, index) =>
    Plotly.react(board.plots[index], data, themed(layout, board.root), config)))
  if (pair) connectPair(board, Plotly, pair, component)
}

function mount(component) {
  const { parentElement } = component
  if (!boards.has(parentElement)) boards.set(parentElement, createBoard(parentElement))
  const board = boards.get(parentElement)
  board.latest = component
  board.queue = board.queue
    .then(() => board.latest === component && draw(board, component))
    .catch(console.error)
  return () => {
    boards.delete(parentElement)
    board.latest = null
    board.playing = null
    board.film?.stop()
    board.resizer.disconnect()
    board.plots.forEach((plot) => window.labPlotly.purge(plot))
    board.root.remove()
  }
}
