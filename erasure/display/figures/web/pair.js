// What the before and after pair adds to plots.js: the slider, and one selection for both.

const MORPH_MILLISECONDS = 1400
const FEW_POINTS = 50 // so few are lost in the cloud unless they are enlarged

function between({ start, end }, share) {
  const mix = (axis) => end[axis].map((to, i) => to * share + start[axis][i] * (1 - share))
  return { x: mix("x"), y: mix("y") }
}

// Runs before drawing, and edits the figures to match the slider and the selection.
function preparePair(chart, spec, selected) {
  const [before, after] = spec.figures.map(({ data }) => data[0])
  const chosen = new Set(selected)
  const points = [...before.customdata.keys()].filter((i) => chosen.has(before.customdata[i]))
  for (const trace of [before, after]) {
    if (!trace) continue
    trace.selectedpoints = points.length ? points : null
    const size = points.length > FEW_POINTS ? trace.marker.size : 12
    trace.selected = { marker: { size, opacity: 1 } }
    trace.unselected = { marker: { opacity: 0.15 } }
  }
  for (const { layout } of spec.figures) {
    layout.uirevision = spec.revision
    layout.selectionrevision = Math.random()
  }

  const isNew = chart.revision !== spec.revision
  const play = isNew && chart.revision !== undefined && !chart.hadAfter && Boolean(after)
    && !matchMedia("(prefers-reduced-motion: reduce)").matches
  Object.assign(chart, { revision: spec.revision, hadAfter: Boolean(after) })
  if (isNew) {
    chart.playing = null
    chart.slider.value = play ? 0 : 1
  }
  chart.morph.hidden = !after
  chart.path = after && { start: { x: before.x, y: before.y }, end: { x: after.x, y: after.y } }
  if (after) Object.assign(after, between(chart.path, chart.slider.valueAsNumber))
  return { play, sprite: spec.sprite }
}

// Plotly's own hover label cannot hold an image.
function thumbnailHandlers(chart, sprite) {
  chart.thumbnail?.remove()
  if (!sprite) return { plotly_hover: () => {}, plotly_unhover: () => {} }
  const box = (chart.thumbnail = element("div", "lab-thumbnail", chart.root))
  box.hidden = true
  box.style.backgroundImage = `url(${sprite.url})`
  box.style.backgroundSize = `${sprite.across * 100}%`
  const share = (place) => `${(100 * place) / Math.max(1, sprite.across - 1)}%`
  return {
    plotly_hover: ({ points: [{ data, pointIndex }], event }) => {
      const place = sprite.rows.indexOf(data.customdata[pointIndex])
      const [down, along] = [Math.floor(place / sprite.across), place % sprite.across]
      box.style.backgroundPosition = `${share(along)} ${share(down)}`
      Object.assign(box.style, { left: `${event.clientX}px`, top: `${event.clientY}px` })
      box.hidden = false
    },
    plotly_unhover: () => (box.hidden = true),
  }
}

function connectPair(chart, Plotly, { play, sprite }, { setStateValue }) {
  const move = () => {
    if (!chart.path) return
    const { x, y } = between(chart.path, chart.slider.valueAsNumber)
    Plotly.restyle(chart.plots[1], { x: [x], y: [y] })
  }
  chart.slider.oninput = () => {
    chart.playing = null
    move()
  }
  if (play) {
    const started = (chart.playing = performance.now())
    const frame = () => {
      if (chart.playing !== started) return
      const time = Math.min(1, (performance.now() - started) / MORPH_MILLISECONDS)
      chart.slider.value = time * time * (3 - 2 * time)
      move()
      if (time < 1) requestAnimationFrame(frame)
    }
    requestAnimationFrame(frame)
  }

  const report = (points) => setStateValue("picked", {
    rows: points.map(({ data, pointIndex }) => data.customdata[pointIndex]),
    at: Date.now(), // so that picking the same rows again counts as a change
  })
  // Redrawing also emits plotly_selected, but with no outline.
  const handlers = {
    plotly_selected: (event) => (event?.lassoPoints || event?.range) && report(event.points),
    plotly_click: (event) => report(event.points),
    plotly_doubleclick: () => report([]),
    ...thumbnailHandlers(chart, sprite),
  }
  for (const plot of chart.plots) {
    for (const [name, handler] of Object.entries(handlers)) {
      plot.removeAllListeners(name)
      plot.on(name, handler)
    }
  }
}
