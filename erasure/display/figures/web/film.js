// Plays a lesson's animation (a Film in film.py). Every frame arrives with the figures, so playing
// needs no request to the server.

// Pass Page Up and Page Down on to the page, where they change the chapter. A slider or a switch
// that has the focus would otherwise swallow them.
function passPageKeys(event) {
  const isPageKey = ["PageUp", "PageDown"].includes(event.key)
  if (!(isPageKey && event.target.matches("input") && document.querySelector(".lab-player"))) return
  event.preventDefault()
  event.stopPropagation()
  event.target.blur()
  for (const type of ["keydown", "keyup"]) document.body.dispatchEvent(new KeyboardEvent(type, event))
}

// Build the Play and Step buttons, the slider and the caption under a chart.
function createPlayer(chart, Plotly) {
  window.addEventListener("keydown", passPageKeys, true)
  const bar = element("div", "lab-player", chart.root)
  const [play, step] = [element("button", "", bar), element("button", "", bar)]
  const label = element("label", "", bar)
  const title = element("span", "", label)
  const slider = Object.assign(element("input", "", label), { type: "range" })
  const value = element("output", "", bar)
  const link = Object.assign(element("a", "", bar), { textContent: "Open in the playground" })
  const readout = element("div", "lab-readout", chart.root)
  const player = { title, slider, timer: null }

  player.describe = () => {
    const { values, unit, captions, drawings } = player.film
    slider.ariaValueText = value.textContent = values[slider.value] + unit
    readout.textContent = captions[slider.value]
    link.hidden = !drawings.length
    link.href = `${player.playground}#${drawings[slider.value] ?? drawings[0] ?? ""}`
  }
  const show = (frame) => {
    slider.value = frame
    player.describe()
    player.film.tracks.forEach((tracks, index) => {
      const places = {}
      for (const axis of Object.keys(tracks[0]?.places ?? {})) {
        places[axis] = tracks.map((track) => placeOf(track, axis, slider.valueAsNumber))
      }
      if (tracks.length) Plotly.restyle(chart.plots[index], places, tracks.map((t) => t.trace))
    })
  }
  player.stop = () => {
    clearInterval(player.timer)
    player.timer = null
    play.textContent = "Play"
  }
  const stopAndReport = () => {
    player.stop()
    player.report({ at: player.film.values[slider.value], when: Date.now() })
  }
  const atEnd = () => slider.value === slider.max

  play.onclick = () => {
    if (player.timer) return stopAndReport()
    const [from, began] = [atEnd() ? 0 : slider.valueAsNumber, performance.now()]
    play.textContent = "Pause"
    player.timer = setInterval(() => {
      const share = (performance.now() - began) / (1000 * player.film.seconds)
      const frame = from + Math.floor(share * slider.max)
      if (frame !== slider.valueAsNumber) show(frame)
      if (atEnd()) stopAndReport()
    }, 30)
  }
  step.textContent = "Step"
  step.onclick = () => {
    const { stride } = player.film
    show(atEnd() ? 0 : stride * (Math.floor(slider.value / stride) + 1))
    stopAndReport()
  }
  slider.oninput = () => {
    player.stop()
    show(slider.value)
  }
  slider.onchange = stopAndReport
  player.stop()
  return player
}

// Return a track's coordinates on one axis in this frame. For a trail, return the path up to the frame.
function placeOf({ places, trail }, axis, frame) {
  return trail ? places[axis].slice(0, frame + 1) : places[axis][frame]
}

// Set the figures' points to the slider's frame. Call this before drawing them.
function prepareFilm(chart, Plotly, { film, figures }, { data, setStateValue }) {
  const player = (chart.film ??= createPlayer(chart, Plotly))
  const isNew = player.film?.label !== film.label || player.link !== data.link
  player.film = film
  player.link = data.link
  player.playground = data.playground
  player.report = (where) => setStateValue("rested", where)
  player.title.textContent = film.label
  player.slider.max = film.values.length - 1
  if (isNew) {
    player.stop()
    const linked = film.values.indexOf(data.at)
    player.slider.value = linked < 0 ? film.start : linked
  }
  player.describe()
  film.tracks.forEach((tracks, index) => {
    for (const track of tracks) {
      for (const axis in track.places) {
        figures[index].data[track.trace][axis] = placeOf(track, axis, player.slider.valueAsNumber)
      }
    }
  })
}
