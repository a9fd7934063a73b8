// Draws the playground's plot. Each layer is one SVG path, in the data's own coordinates.

const USUAL_REACH = 5
const ARROW_SHARE = 0.6 // the arrow's length, as a share of the plot's reach
const HISTOGRAM_BIN = 0.3

const pair = (point) => point.map((value) => value.toFixed(3)).join(" ")
const polyline = (...points) => `M${points.map(pair).join("L")}`
const endlessLine = (through, direction) => polyline(plus(through, direction, -40), plus(through, direction, 40))
const circle = ([x, y], r) => `M${pair([x - r, y])}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`
const diamond = ([x, y], r) => `M${pair([x - 1.25 * r, y])}l${1.25 * r} ${1.25 * r} ${1.25 * r} ${-1.25 * r} ${-1.25 * r} ${-1.25 * r}z`
const MARKERS = [circle, diamond]

// Return how far the plot extends from the origin, which is enough to show every point.
function reachOf(points) {
  return Math.max(USUAL_REACH, ...points.flat().map((value) => Math.ceil(Math.abs(value))))
}

// Return the arrow's tip, which stays inside the plot so that it can always be dragged.
function arrowTip({ centre, removed }, reach) {
  const room = removed.map((part, i) => (0.95 * reach - Math.sign(part) * centre[i]) / Math.max(Math.abs(part), TINY))
  return plus(centre, removed, Math.max(0.05 * reach, Math.min(ARROW_SHARE * reach, ...room)))
}

function arrowPath(tail, tip, head) {
  const back = angleOf(minus(tail, tip))
  return polyline(tail, tip) + polyline(plus(tip, unit(back - 28), head), tip, plus(tip, unit(back + 28), head))
}

// Return each class's histogram along the line. The classes stand on opposite sides of the line.
function histogramPaths({ centre, normal }, erased, labels, reach) {
  const across = unit(angleOf(normal))
  const along = quarterTurn(across)
  const counts = [new Map(), new Map()]
  erased.forEach((point, n) => {
    const bin = Math.floor(dot(minus(point, centre), along) / HISTOGRAM_BIN)
    counts[labels[n]].set(bin, (counts[labels[n]].get(bin) ?? 0) + 1)
  })
  const tallest = Math.max(10, ...counts.flatMap((bins) => [...bins.values()]))
  return counts.map((bins, label) => [...bins].map(([bin, count]) => {
    const [start, end] = [bin + 0.06, bin + 0.94].map((edge) => plus(centre, along, edge * HISTOGRAM_BIN))
    const height = scaled(across, ((2 * label - 1) * 0.16 * reach * count) / tallest)
    return `${polyline(start, end, plus(end, height), plus(start, height))}z`
  }).join(""))
}

// Return the linear probe's boundary, which crosses the line where the probe's score is 0.
function boundaryPath(removed, erased, scores) {
  const [low, high] = [Math.min(...scores), Math.max(...scores)]
  if (low > -TINY || high < TINY) return "" // the probe gives every point the same class
  const [start, end] = [low, high].map((score) => erased[scores.indexOf(score)])
  return endlessLine(plus(start, minus(end, start), low / (low - high)), removed)
}

function setLayer(svg, name, path) {
  svg.querySelector(`.pg-${name}`).setAttribute("d", path)
}

function drawPlot(svg, { points, labels }, eraser, probe, game) {
  const reach = reachOf(points)
  const size = reach / 70
  const { centre, removed, normal } = eraser
  const erased = points.map((point) => applyEraser(eraser, point))
  svg.setAttribute("viewBox", `${-reach} ${-reach} ${2 * reach} ${2 * reach}`)
  const histograms = histogramPaths(eraser, erased, labels, reach)
  MARKERS.forEach((marker, label) => {
    const [original, moved] = [points, erased].map((all) => all.filter((_, n) => labels[n] === label))
    setLayer(svg, `points-${label}`, original.map((point) => marker(point, size)).join(""))
    setLayer(svg, `erased-${label}`, moved.map((point) => marker(point, 0.7 * size)).join(""))
    setLayer(svg, `mean-${label}`, original.length ? marker(meanRow(original), 2.2 * size) : "")
    setLayer(svg, `histogram-${label}`, histograms[label])
  })
  setLayer(svg, "line", endlessLine(centre, unit(angleOf(normal) + 90)))
  setLayer(svg, "boundary", probe ? boundaryPath(removed, erased, probe.scores) : "")
  setLayer(svg, "arrow", arrowPath(centre, arrowTip(eraser, reach), 4 * size))
  setLayer(svg, "handle", circle(arrowTip(eraser, reach), 6 * size))
  // The classifier's arrow grows with its weights, but never leaves the plot.
  const weights = game ? game.keep(game.weights) : [0, 0]
  const length = ARROW_SHARE * reach * Math.tanh(Math.hypot(...weights))
  setLayer(svg, "weights", length > size ? arrowPath(centre, plus(centre, unit(angleOf(weights)), length), 3 * size) : "")
}

function drawBrush(svg, centre, radius) {
  setLayer(svg, "brush", centre ? circle(centre, radius) : "")
}

// Return the data's coordinates under a pointer.
function pointerPlace(svg, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse())
  return [x, -y]
}
