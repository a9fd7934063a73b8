// Makes the Before and After plots interactive: the slider, hovering, and a zoom and a selection
// that both plots share. Plotly draws the points, and overlay.js draws everything on top of them.

const WARM_UP_MILLISECONDS = 1500
const REACH = 14 // the pointer picks a point that is within this many pixels

// Store the rows' captions and images. They are sent separately from the figures, because they
// seldom change.
function registerRows({ id, rows, captions, sheet }) {
  const known = { rows, captions, sheet, place: new Map(rows.map((row, place) => [row, place])) }
  const announce = () => window.dispatchEvent(new Event("lab-rows"))
  if (sheet) known.image = Object.assign(new Image(), { src: sheet.url, onload: announce })
  window.labRows = Object.fromEntries([...Object.entries(window.labRows ?? {}).slice(-1), [id, known]])
  announce()
}

function between(from, to, share) {
  return share === 1 ? to : to.map((end, point) => end * share + from[point] * (1 - share))
}

// Move the After plot's points this share of the way from their positions before erasure.
function slide(pair, share) {
  const [before, after] = pair.sides
  if (after) Object.assign(after, { x: between(before.x, after.end.x, share), y: between(before.y, after.end.y, share) })
  pair.share = share
  return after
}

// Set up the pair's state, and edit the figures to match the slider. Call this before drawing them.
function preparePair(chart, spec) {
  const traces = spec.figures.map(({ data }) => data[0]).filter(Boolean)
  const [{ customdata: rows, marker }] = traces
  const sides = traces.map(({ x, y }, side) => ({ x, y, end: { x, y }, labels: spec.regions?.[side] ?? [] }))
  const colours = marker.colorscale.filter((_, band) => band % 2 === 0).map(([, colour]) => colour)
  const isNew = chart.pair?.revision !== spec.revision
  if (chart.moving?.x.length !== rows.length) {
    clearTimeout(chart.movingTimer)
    chart.moving = null
  }
  // A new After plot's points glide in, from Before or from the round that they were showing.
  if (isNew && sides.length === 2 && (spec.glides || chart.pair?.sides.length === 1)) chart.moving ??= sides[0].end
  if (isNew) chart.slider.value = 1
  const pair = (chart.pair = {
    rows, sides, revision: spec.revision, rowsId: spec.rows, hovered: -1, size: marker.size,
    colour: (point) => colours[marker.color[point]],
    point: new Map(Array.from(rows, (row, point) => [row, point])),
  })
  chart.morph.hidden = sides.length < 2
  const after = slide(pair, chart.slider.valueAsNumber)
  if (after) Object.assign(traces[1], { x: after.x, y: after.y })
  else if (chart.warmUp) spec.figures[1].data = [chart.warmUp]
  for (const { layout } of spec.figures) {
    layout.uirevision = spec.revision
    // A finger must be able to scroll the page.
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false
  }
}

// Highlight the selected rows, their nearest neighbours, and the user's query (`guest`).
function markPair(chart, { selected, near = [], guest }) {
  const { pair } = chart
  const points = (rows) => rows.map((row) => pair.point.get(row)).filter((point) => point !== undefined)
  Object.assign(pair, { selected: points(selected), guest })
  pair.sides.forEach((side, index) => Object.assign(side, { near: points(near[index] ?? []), thinned: null }))
  paintPair(chart)
}

// Return the index of the point under the pointer, or -1. Thumbnails take priority over dots.
function pointAt(chart, index, event) {
  const side = shownSide(chart, index)
  if (!side || event.target.closest?.(".modebar")) return -1
  const box = chart.plots[index].getBoundingClientRect()
  const frame = frameOf(chart.plots[index])
  const [x, y] = [event.clientX - box.left, event.clientY - box.top]
  const nearest = (points, reach) => {
    let closest = -1
    for (const point of points) {
      const distance = Math.max(Math.abs(frame.x(side.x[point]) - x), Math.abs(frame.y(side.y[point]) - y))
      if (distance < reach) [closest, reach] = [point, distance]
    }
    return closest
  }
  const pictured = nearest(side.thinned?.points ?? [], (side.thinned?.tile ?? 0) / 2)
  return pictured >= 0 ? pictured : nearest(side.x.keys(), REACH)
}

function showTip(chart, event) {
  const { pair } = chart
  const tip = (chart.tip ??= element("div", "lab-tip", chart.root))
  tip.hidden = pair.hovered < 0
  if (tip.hidden) return
  const row = pair.rows[pair.hovered]
  const known = window.labRows?.[pair.rowsId]
  tip.textContent = known?.captions?.[known.place.get(row)] || `row ${row}`
  tip.style.left = `${Math.max(130, Math.min(innerWidth - 130, event.clientX))}px`
  tip.style.top = `${event.clientY}px`
}

function followPointer(chart, index) {
  const plot = chart.plots[index]
  const hover = (point, event) => {
    const hasChanged = point !== chart.pair.hovered
    chart.pair.hovered = point
    showTip(chart, event)
    if (hasChanged) paintPair(chart)
  }
  plot.onpointermove = (event) => hover(event.buttons ? -1 : pointAt(chart, index, event), event)
  plot.onpointerleave = (event) => hover(-1, event)
  // Plotly covers the page during a press, so the release comes to the window.
  plot.onpointerdown = (press) => window.addEventListener("pointerup", (release) => {
    const isClick = Math.hypot(release.clientX - press.clientX, release.clientY - press.clientY) < 4
    if (!isClick || press.target.closest(".modebar")) return
    const point = pointAt(chart, index, press)
    if (point >= 0 || chart.pair.selected.length) pick(chart, point < 0 ? [] : [point])
  }, { once: true })
}

// Select these points, and tell the page which rows they are.
function pick(chart, points) {
  const rows = points.map((point) => chart.pair.rows[point])
  markPair(chart, { selected: rows })
  // Send the time too, so that picking the same rows again counts as a change.
  chart.latest.setStateValue?.("picked", { rows, at: Date.now() })
}

// Draw one invisible point in the empty After plot while the user reads. Setting up WebGL takes
// longer than drawing the points, and would otherwise delay the first result.
function warmUpAfterPlot(chart, Plotly) {
  const [before, after] = chart.pair.sides
  if (after || chart.warmUp || !chart.latest || !hasWebGL()) return
  const point = { x: [before.x[0]], y: [before.y[0]], mode: "markers", marker: { opacity: 0 } }
  chart.warmUp = { ...point, type: "scattergl", name: "warm-up", hoverinfo: "skip" }
  return Plotly.addTraces(chart.plots[1], chart.warmUp)
}

// Attach the handlers for the slider, the lasso and the zoom.
function connectPair(chart, Plotly) {
  chart.slider.oninput = () => {
    const { x, y } = slide(chart.pair, chart.slider.valueAsNumber)
    window.dispatchEvent(new Event("lab-leave-round"))
    if (chart.moving) movePoints(chart, { x, y }, 0, false)
    return Plotly.restyle(chart.plots[1], { x: [x], y: [y] })
  }
  const warmUp = () => warmUpAfterPlot(chart, Plotly)
  setTimeout(() => (chart.queue = chart.queue.then(warmUp).catch(console.error)), WARM_UP_MILLISECONDS)
  chart.plots.forEach((plot, index) => {
    const other = chart.plots[1 - index]
    const handlers = {
      // Plotly also emits this event when it redraws, but then without a lasso or a box.
      plotly_selected: (event) => {
        if (!(event?.lassoPoints || event?.range) || !chart.pair.sides[index]) return
        pick(chart, event.points.map(({ pointIndex }) => pointIndex))
        Plotly.update(plot, { selectedpoints: [null] }, { selections: [] })
      },
      plotly_relayout: () => {
        const [ranges, otherRanges] = [plot, other].map(({ layout }) => [layout.xaxis.range, layout.yaxis.range])
        if (`${ranges}` !== `${otherRanges}`) Plotly.relayout(other, { "xaxis.range": [...ranges[0]], "yaxis.range": [...ranges[1]] })
      },
      plotly_relayouting: () => paintSide(chart, index),
      plotly_afterplot: () => paintSide(chart, index),
    }
    for (const [name, handler] of Object.entries(handlers)) {
      plot.removeAllListeners(name)
      plot.on(name, handler)
    }
    followPointer(chart, index)
  })
}
