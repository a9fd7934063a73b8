// Draws a grid of Plotly figures, and updates them in place so that nothing flickers.

const charts = new WeakMap()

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

// Return a Plotly layout with the page's fonts and colours.
function themed(layout, root) {
  const style = getComputedStyle(root)
  const theme = (name) => style.getPropertyValue(`--st-${name}`).trim()
  const size = Number(style.getPropertyValue("--lab-plot-font")) || 12
  const axis = (settings) => ({
    gridcolor: "rgba(138,143,156,0.16)",
    ...settings,
    title: { font: { size }, ...settings?.title },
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

function createChart(parent) {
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
  const chart = { root, grid, bar, legend, morph, slider, plots: [], queue: Promise.resolve() }
  chart.resizer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.data && target.offsetParent) window.labPlotly.Plots.resize(target)
    }
  })
  chart.repaint = () => paintPair(chart)
  window.addEventListener("lab-rows", chart.repaint)
  chart.followRound = () => followRound(chart)
  window.addEventListener("lab-round", chart.followRound)
  return chart
}

// Give each figure a card with its title and legend, and remove the cards that are left over.
function fitCards(chart, Plotly, { figures, height, minWidth, large }) {
  chart.root.classList.toggle("lab-large", Boolean(large))
  const column = `minmax(min(${minWidth}px, 100%), 1fr)`
  chart.grid.style.gridTemplateColumns = `repeat(auto-fit, ${column})`
  for (const plot of chart.plots.splice(figures.length)) {
    Plotly.purge(plot)
    plot.parentElement.remove()
  }
  figures.forEach(({ layout: { meta } }, index) => {
    if (!chart.plots[index]) {
      const card = element("div", "lab-card", chart.grid)
      element("div", "lab-title", card)
      element("div", "lab-legend", card)
      chart.plots[index] = element("div", "lab-plot", card)
      chart.resizer.observe(chart.plots[index])
    }
    const [title, legend, plot] = chart.plots[index].parentElement.children
    title.textContent = meta.title
    meta.help ? (title.title = meta.help) : title.removeAttribute("title")
    drawLegend(legend, meta.legend)
    plot.style.height = typeof height === "number" ? `${height}px` : height
    plot.ariaLabel = meta.title
  })
}

// Decode the arrays that Plotly's Python package stores as base64. This is a reviver for JSON.parse.
function unpack(key, value) {
  if (!value?.bdata || value.shape) return value
  const types = { f4: Float32Array, f8: Float64Array, i4: Int32Array, u1: Uint8Array }
  if (!types[value.dtype]) return value
  return new types[value.dtype](bytesOf(value.bdata).buffer)
}

// If the chart is inside a closed <details>, return a promise that resolves when it is opened.
function whenShown({ root }) {
  const fold = root.closest("details:not([open])")
  return fold && new Promise((resolve) => fold.addEventListener("toggle", resolve, { once: true }))
}

const MOST_SVG_POINTS = 3000

function hasWebGL() {
  if (window.labHasWebGL === undefined) {
    const context = document.createElement("canvas").getContext("webgl")
    window.labHasWebGL = Boolean(context)
    context?.getExtension("WEBGL_lose_context")?.loseContext() // a page may hold only a few WebGL contexts
  }
  return window.labHasWebGL
}

// Turn WebGL scatterplots into SVG ones. SVG is slow with many points, so draw only a sample of
// them, which is the same in every figure.
function asSvg({ figures }) {
  for (const { data, layout } of figures) {
    for (const trace of data.filter(({ type }) => type === "scattergl")) {
      const count = trace.x.length
      trace.type = "scatter"
      if (count <= MOST_SVG_POINTS) continue
      // Steps of the golden ratio spread evenly, and follow no period in the rows' order.
      const sample = (values) => values.filter((_, point) => (point * 0.6180339887) % 1 < MOST_SVG_POINTS / count)
      Object.assign(trace, { x: sample(trace.x), y: sample(trace.y), customdata: sample(trace.customdata) })
      trace.marker.color = sample(trace.marker.color)
      const text = `WebGL is off: ${trace.x.length.toLocaleString("en")} of ${count.toLocaleString("en")} points shown`
      const place = { xref: "paper", yref: "paper", x: 1, y: 0, xanchor: "right", yanchor: "bottom" }
      layout.annotations = [...(layout.annotations ?? []), { ...place, text, showarrow: false }]
    }
  }
}

async function draw(chart, component) {
  const Plotly = await plotlyReady()
  const { spec: text, selected } = component.data
  const look = getComputedStyle(chart.root).getPropertyValue("--st-text-color")
  if (selected && chart.text === text && chart.look === look) return markPair(chart, component.data)
  Object.assign(chart, { text, look })
  const spec = JSON.parse(text, unpack)
  if (!hasWebGL()) asSvg(spec)
  fitCards(chart, Plotly, spec)
  chart.bar.hidden = !spec.legend
  drawLegend(chart.legend, spec.legend ?? [])
  chart.morph.hidden = true
  if (selected) preparePair(chart, spec)
  if (spec.film) prepareFilm(chart, Plotly, spec, component)
  const config = {
    displaylogo: false,
    displayModeBar: selected ? "hover" : false,
    modeBarButtons: [["lasso2d", "pan2d", "zoom2d", "zoomIn2d", "resetScale2d"]],
    doubleClick: "reset",
  }
  await Promise.all(spec.figures.map(({ data, layout }, index) =>
    Plotly.react(chart.plots[index], data, themed(layout, chart.root), config)))
  if (selected) {
    connectPair(chart, Plotly)
    markPair(chart, component.data)
    followRound(chart)
  }
  if (spec.game) connectRounds(chart, spec.game)
  for (const plot of spec.clicks ? chart.plots : []) {
    plot.removeAllListeners("plotly_click")
    plot.on("plotly_click", ({ points }) => component.setTriggerValue("clicked", points[0].x))
  }
}

// Draw or update a component's chart, and return a function that removes it. A component whose data
// has an `id` draws nothing: it only delivers the rows' captions and images.
function mount(component) {
  const { parentElement } = component
  if (component.data.id) return void (window.labRows?.[component.data.id] ?? registerRows(component.data))
  if (!charts.has(parentElement)) charts.set(parentElement, createChart(parentElement))
  const chart = charts.get(parentElement)
  chart.latest = component
  chart.queue = chart.queue
    .then(() => whenShown(chart))
    .then(() => chart.latest === component && draw(chart, component))
    .catch(console.error)
  return () => {
    charts.delete(parentElement)
    chart.latest = null
    chart.film?.stop()
    disconnectRounds(chart)
    chart.resizer.disconnect()
    window.removeEventListener("lab-rows", chart.repaint)
    chart.plots.forEach((plot) => window.labPlotly.purge(plot))
    chart.root.remove()
  }
}
