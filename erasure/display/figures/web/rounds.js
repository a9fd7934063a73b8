// Shows one round of a fit in the After plot: the latest one while the fit runs, and afterwards any
// round that the user drags to on the curve. The curve and the plots are separate components, so
// the curve announces the round on the window.

const SLIDE_MILLISECONDS = 250 // the time between two redraws of a running fit
const SETTLE_MILLISECONDS = 900
const FRAME_MILLISECONDS = 45

function announceRound(round) {
  window.labRound = round
  window.dispatchEvent(new Event("lab-round"))
}

// Return the points' positions in a round, or null if they were not sent. See moves.py.
function positionsIn(pair, { number, moves }) {
  const [before] = pair.sides
  const known = window.labRows?.[pair.rowsId]
  if (!known || moves?.rows !== pair.rowsId) return null
  if (number === 0) return { x: before.x, y: before.y }
  const { rounds, scales, count, loadings, mixes } = moves
  const step = rounds.indexOf(number)
  if (step < 0) return null
  const along = (axis) => (start, point) => {
    const first = count * known.place.get(pair.rows[point])
    let position = scales[step] * start
    for (let part = 0; part < count; part++) {
      position -= loadings[first + part] * mixes[2 * (part * rounds.length + step) + axis]
    }
    return position
  }
  return { x: before.x.map(along(0)), y: before.y.map(along(1)) }
}

// Move the points that the overlay draws in place of Plotly's. Without `stays`, hand them back to
// Plotly when they arrive.
function movePoints(chart, to, milliseconds, stays) {
  const [before, after] = chart.pair.sides
  const from = chart.moving ?? after ?? before
  const began = performance.now()
  const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : milliseconds
  clearTimeout(chart.movingTimer)
  const frame = () => {
    const share = duration ? Math.min(1, (performance.now() - began) / duration) : 1
    const positions = { x: between(from.x, to.x, share), y: between(from.y, to.y, share) }
    chart.moving = share < 1 || stays ? positions : null
    paintSide(chart, 1)
    if (share < 1) chart.movingTimer = setTimeout(frame, FRAME_MILLISECONDS)
  }
  frame()
}

// Bring the Before and After plots into line with the announced round.
function followRound(chart) {
  const { pair } = chart
  if (!pair?.selected) return
  const [round, after, plot] = [window.labRound, pair.sides[1], chart.plots[1]]
  const isShown = round && (round.isLive ? !after : after)
  const to = isShown && positionsIn(pair, round)
  plot.parentElement.firstChild.textContent = to ? `Round ${round.number}, on the same axes` : plot.ariaLabel
  chart.roundLine ??= element("div", "lab-round-line", chart.root)
  chart.roundLine.textContent = isShown && !round.isLive ? round.caption : ""
  if (to) {
    movePoints(chart, to, round.isLive ? SLIDE_MILLISECONDS : 0, true)
  } else if (chart.moving && after) {
    movePoints(chart, after, SETTLE_MILLISECONDS, false)
  } else if (chart.moving) {
    movePoints(chart, pair.sides[0], 0, false)
  }
}

// Lay a slider over the curve. Its positions are the rounds, and then the finished result.
function createScrubber(chart) {
  const [plot] = chart.plots
  const slider = Object.assign(element("div", "lab-scrubber", plot), { role: "slider", tabIndex: 0 })
  Object.assign(slider, { ariaLabel: "Show a round again", ariaValueMin: 0 })
  const cursor = element("i", "", slider)
  const scrubber = { slider, game: null, value: 0 }
  const result = () => scrubber.game.captions.length

  scrubber.show = (wanted) => {
    const { captions, moves } = scrubber.game
    const number = (scrubber.value = Math.max(0, Math.min(result(), wanted)))
    const caption = captions[number]
    Object.assign(slider, { ariaValueNow: number, ariaValueMax: result(), ariaValueText: caption ?? "The result" })
    // A share of the width stays right when the chart is resized.
    const x = frameOf(plot).x(Math.min(number, result() - 1))
    cursor.style.left = `${(100 * x) / plot._fullLayout.width}%`
    announceRound(caption ? { number, caption, moves } : null)
  }
  const choose = (number) => {
    clearInterval(scrubber.timer)
    if (number !== scrubber.value) scrubber.show(number)
  }
  const followDrag = ({ clientX }) => {
    const { x } = frameOf(plot)
    choose(Math.round((clientX - plot.getBoundingClientRect().left - x(0)) / (x(1) - x(0))))
  }
  slider.onpointerdown = (event) => {
    slider.setPointerCapture(event.pointerId)
    followDrag(event)
  }
  slider.onpointermove = (event) => slider.hasPointerCapture(event.pointerId) && followDrag(event)
  slider.onkeydown = (event) => {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -5, PageUp: 5 }
    const step = { ...steps, Home: -Infinity, End: Infinity, Escape: Infinity }[event.key]
    if (!step) return
    event.preventDefault()
    choose(scrubber.value + step)
  }
  // Show every round in turn, and then the result.
  scrubber.play = (milliseconds) => {
    clearInterval(scrubber.timer)
    const began = performance.now()
    scrubber.timer = setInterval(() => {
      const number = Math.floor((result() * (performance.now() - began)) / milliseconds)
      if (number !== scrubber.value) scrubber.show(number)
      if (number >= result()) clearInterval(scrubber.timer)
    }, FRAME_MILLISECONDS)
  }
  scrubber.onLeave = () => choose(Infinity)
  window.addEventListener("lab-leave-round", scrubber.onLeave)
  return scrubber
}

// Announce a running fit's latest round, or let the user drag along a finished fit's curve.
function connectRounds(chart, game) {
  const scrubber = (chart.scrubber ??= createScrubber(chart))
  const stays = scrubber.game && !scrubber.game.isLive && `${scrubber.game.captions}` === `${game.captions}`
  scrubber.game = game
  scrubber.slider.hidden = game.isLive
  if (game.isLive) announceRound({ number: game.latest, moves: game.moves, isLive: true })
  else scrubber.show(stays ? scrubber.value : Infinity)
}

function disconnectRounds(chart) {
  clearTimeout(chart.movingTimer)
  window.removeEventListener("lab-round", chart.followRound)
  if (!chart.scrubber) return
  clearInterval(chart.scrubber.timer)
  window.removeEventListener("lab-leave-round", chart.scrubber.onLeave)
  announceRound(null)
}
