// Paints a canvas over each of the Before and After plots. It holds the thumbnails, the regions'
// labels, the trails of selected points, and the highlighted points.

const MOST_TRAILS = 300
const SMALL_DOT = 5 // a moving dot below this size is drawn as a square of the same area, which is quicker
const FEW_POINTS = 50 // a selection this small is enlarged, so that it stands out in the cloud

// Return a plot's area in pixels, and the functions that turn its coordinates into pixels.
function frameOf({ _fullLayout: { xaxis, yaxis } }) {
  const linear = (axis) => {
    const [zero, unit] = [axis._offset + axis._b, axis._m]
    return (value) => zero + unit * value
  }
  const box = [xaxis._offset, yaxis._offset, xaxis._length, yaxis._length]
  return { x: linear(xaxis), y: linear(yaxis), box, key: `${box} ${xaxis.range} ${yaxis.range}` }
}

// Choose the points whose thumbnails fit in the plot without overlapping. The choice uses their
// final positions, so that the same thumbnails stay visible while the points move.
function thinned(side, frame, candidates) {
  const [left, top, width, height] = frame.box
  const tile = Math.round(Math.max(22, Math.min(36, width / 15)))
  const placed = []
  for (const point of candidates) {
    const [x, y] = [frame.x(side.end.x[point]), frame.y(side.end.y[point])]
    const isInside = x >= left && x <= left + width && y >= top && y <= top + height
    const covers = ([, across, down]) => Math.abs(across - x) < 0.9 * tile && Math.abs(down - y) < 0.9 * tile
    if (isInside && !placed.some(covers)) placed.push([point, x, y])
  }
  return { key: frame.key, tile, points: placed.map(([point]) => point) }
}

// Return functions that draw dots, thumbnails and labels in the page's theme.
function painter(context, style) {
  const theme = (name) => style.getPropertyValue(`--st-${name}`).trim()
  const [ink, paper] = [theme("text-color"), theme("background-color")]
  const labelled = []
  const stroke = (colour, width) => Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke()
  return {
    ink,
    accent: theme("primary-color"),
    stroke,
    dot(x, y, radius, colour, ring) {
      context.beginPath()
      context.arc(x, y, radius, 0, 2 * Math.PI)
      Object.assign(context, { fillStyle: colour }).fill()
      if (ring) stroke(ring, 2)
    },
    tile(x, y, size, image, source, ring, width) {
      context.drawImage(image, ...source, x - size / 2, y - size / 2, size, size)
      context.beginPath()
      context.roundRect(x - size / 2, y - size / 2, size, size, 2)
      stroke(ring, width)
    },
    // Draw a label, unless it would cover an earlier label.
    label(text, x, y, [left, , width]) {
      Object.assign(context, { font: `600 14px ${theme("font")}`, textAlign: "center", textBaseline: "middle" })
      const half = context.measureText(text).width / 2 + 4
      x = Math.max(left + half, Math.min(left + width - half, x))
      if (labelled.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 20)) return
      labelled.push({ x, y, half })
      context.beginPath()
      context.roundRect(x - half, y - 10, 2 * half, 20, 5)
      Object.assign(context, { fillStyle: paper, globalAlpha: 0.82 }).fill()
      Object.assign(context, { fillStyle: ink, globalAlpha: 1 }).fillText(text, x, y)
    },
  }
}

function clearedCanvas(plot) {
  const canvas = plot.querySelector(".lab-overlay") ?? element("canvas", "lab-overlay", plot)
  Object.assign(canvas, { width: plot.clientWidth * devicePixelRatio, height: plot.clientHeight * devicePixelRatio })
  const context = canvas.getContext("2d")
  context.scale(devicePixelRatio, devicePixelRatio)
  return context
}

// Return the points that a plot shows. While the After plot shows a round of the fit, it has the
// Before plot's thumbnails, so that they can be seen to slide.
function shownSide({ pair, moving }, index) {
  const [before, after] = pair.sides
  if (index === 0) return before
  return moving ? { ...moving, end: before.end, thinned: before.thinned, near: [], labels: [] } : after
}

// Draw every point of a round. This is much cheaper than asking Plotly to move its own points.
function paintMoving(context, frame, pair, { x, y }, isFaint) {
  const { size } = pair
  context.globalAlpha = isFaint ? 0.3 : 0.8
  for (let point = 0; point < x.length; point++) {
    context.fillStyle = pair.colour(point)
    const [across, down] = [frame.x(x[point]), frame.y(y[point])]
    if (size < SMALL_DOT) {
      context.fillRect(across - 0.44 * size, down - 0.44 * size, 0.88 * size, 0.88 * size)
      continue
    }
    context.beginPath()
    context.arc(across, down, size / 2, 0, 2 * Math.PI)
    context.fill()
  }
}

// Repaint the canvas of the Before plot (index 0) or the After plot (index 1).
function paintSide(chart, index) {
  const { pair, plots: { [index]: plot } } = chart
  if (!plot?._fullLayout || !pair.selected) return
  const [context, side, frame] = [clearedCanvas(plot), shownSide(chart, index), frameOf(plot)]
  const isMoving = index === 1 && Boolean(chart.moving)
  plot.classList.toggle("lab-moving", isMoving)
  if (!side) return
  const paint = painter(context, getComputedStyle(chart.root))
  const at = (point, { x, y } = side) => [frame.x(x[point]), frame.y(y[point])]
  const known = window.labRows?.[pair.rowsId]
  const placeOf = (point) => known.place.get(pair.rows[point])
  const isPictured = (point) => known?.image?.naturalWidth > 0 && placeOf(point) < known.sheet.count
  const picture = (point, size, ring = pair.colour(point), width = 1) => {
    const { across, side: pixels, places } = known.sheet
    const place = places ? pair.rows[point] : placeOf(point)
    const source = [(place % across) * pixels, Math.floor(place / across) * pixels, pixels, pixels]
    paint.tile(...at(point), size, known.image, source, ring, width)
  }
  const isDimmed = pair.selected.length > 0 || Boolean(pair.guest)
  plot.classList.toggle("lab-dimmed", isDimmed || Boolean(known?.sheet))
  context.save()
  context.beginPath()
  context.rect(...frame.box)
  context.clip()

  if (isMoving) paintMoving(context, frame, pair, side, isDimmed || Boolean(known?.sheet))
  for (const point of index ? pair.selected.slice(0, MOST_TRAILS) : []) {
    context.beginPath()
    context.moveTo(...at(point, pair.sides[0]))
    context.lineTo(...at(point))
    context.globalAlpha = pair.selected.length > FEW_POINTS ? 0.35 : 0.9
    paint.stroke(pair.colour(point), 1.5)
  }
  context.globalAlpha = 1
  const radius = pair.selected.length > FEW_POINTS ? pair.size / 2 : 6
  for (const point of pair.selected) paint.dot(...at(point), radius, pair.colour(point))
  if (known?.image?.naturalWidth) {
    const candidates = isDimmed ? pair.selected : [...pair.rows.keys()]
    if (side.thinned?.key !== frame.key) side.thinned = thinned(side, frame, candidates.filter(isPictured))
    for (const point of side.thinned.points) picture(point, side.thinned.tile)
  }
  const mark = (point, size, ring) =>
    isPictured(point) ? picture(point, size, ring, 2.5) : paint.dot(...at(point), size / 5, pair.colour(point), ring ?? paint.ink)
  for (const point of side.near) mark(point, 24)
  if (pair.selected.length === 1) mark(pair.selected[0], 40, paint.accent)
  if (!isDimmed && (index === 0 || pair.share === 1)) {
    for (const { text, x, y } of side.labels) paint.label(text, frame.x(x), frame.y(y), frame.box)
  }
  context.restore()

  // The guest is the user's own query, which is not one of the rows.
  if (pair.guest?.points[index] && !isMoving) {
    const [start, end] = [pair.guest.points[0], pair.guest.points[index]]
    const [across, up] = between(start, end, pair.share)
    const [left, top, width, height] = frame.box // a query outside the plot is drawn at its edge
    const x = Math.max(left + 8, Math.min(left + width - 8, frame.x(across)))
    const y = Math.max(top + 32, Math.min(top + height - 8, frame.y(up)))
    paint.dot(x, y, 8, paint.accent, paint.ink)
    paint.label(pair.guest.text, x, y - 21, frame.box)
  }
  if (pair.hovered >= 0) mark(pair.hovered, isPictured(pair.hovered) ? 64 : 36, paint.ink)
}

function paintPair(chart) {
  if (chart.pair) chart.plots.forEach((_, index) => paintSide(chart, index))
}
