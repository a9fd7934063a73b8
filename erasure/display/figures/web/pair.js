// What the before and after pair adds to plots.js: the slider, and one selection for both.

const MORPH_MILLISECONDS = 1400

function between({ start, end }, share) {
  const mix = (axis) => end[axis].map((to, i) => to * share + start[axis][i] * (1 - share))
  return { x: mix("x"), y: mix("y") }
}

// Runs before drawing, and edits the figures to match the slider and the selection.
function preparePair(board, spec, selected) {
  const [before, after] = spec.figures.map(({ data }) => data[0])
  const chosen = new Set(selected)
  const points = [...before.customdata.keys()].filter((i) => chosen.has(before.customdata[i]))
  for (const trace of [before, after]) {
    if (trace) trace.selectedpoints = points.length ? points : null
  }
  for (const { layout } of spec.figures) {
    layout.uirevision = spec.revision
    layout.selectionrevision = Math.random()
  }

  const isNew = board.revision !== spec.revision
  const play = isNew && board.revision !== undefined && !board.hadAfter && Boolean(after)
    && !matchMedia("(prefers-reduced-motion: reduce)").matches
  Object.assign(board, { revision: spec.revision, hadAfter: Boolean(after) })
  if (isNew) {
    board.playing = null
    board.slider.value = play ? 0 : 1
  }
  board.morph.hidden = !after
  board.path = after && { start: { x: before.x, y: before.y }, end: { x: after.x, y: after.y } }
  if (after) Object.assign(after, between(board.path, board.slider.valueAsNumber))
  return { play, sprite: spec.sprite }
}

// Plotly's own hover label cannot hold an image.
function thumbnailHandlers(board, sprite) {
  board.thumbnail?.remove()
  if (!sprite) return { plotly_hover: () => {}, plotly_unhover: () => {} }
  const box = (board.thumbnail = element("div", "lab-thumbnail", board.root))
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

function connectPair(board, Plotly, { play, sprite }, { setStateValue }) {
  const move = () => {
    if (!board.path) return
    const { x, y } = between(board.path, board.slider.valueAsNumber)
    Plotly.restyle(board.plots[1], { x: [x], y: [y] })
  }
  board.slider.oninput = () => {
    board.playing = null
    move()
  }
  if (play) {
    const started = (board.playing = performance.now())
    const frame = () => {
      if (board.playing !== started) return
      const time = Math.min(1, (performance.now() - started) / MORPH_MILLISECONDS)
      board.slider.value = time * time * (3 - 2 * time)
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
    ...thumbnailHandlers(board, sprite),
  }
  for (const plot of board.plots) {
    for (const [name, handler] of Object.entries(handlers)) {
      plot.removeAllListeners(name)
      plot.on(name, handler)
    }
  }
}
