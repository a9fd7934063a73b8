// Connects the playground's controls to its mathematics and its plot, and keeps its link up to date.

const STORAGE_KEY = "erasure-lab-playground"
const ROUND_MILLISECONDS = 80
const MOST_UNDO_STEPS = 50
const FITTED_METHODS = ["inlp", "mean", "leace"]
const LINKED_CONTROLS = ["method", "angle", "classifier", "eraser", "challenge"]
const KEY_MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }

// Read this tab's last drawing, or store a new one. A browser may forbid both.
function storedFragment(fragment) {
  try {
    return fragment ? sessionStorage.setItem(STORAGE_KEY, fragment) : sessionStorage.getItem(STORAGE_KEY)
  } catch {
    return null
  }
}

class Playground {
  constructor(form) {
    this.form = form
    this.controls = form.elements
    this.svg = form.querySelector("svg")
    this.path = location.pathname
    this.undoSteps = []
    this.brush = [0, 0]
    this.angle = 100
    this.setDrawing(presetDrawing("slanted"))
    this.connectControls()
    this.connectPointer()
    this.connectKeyboard()
    const stored = storedFragment()
    if (stored) this.load(stored)
    this.undoSteps = []
    this.followLink()
  }

  part(name) {
    return this.form.querySelector(`[data-part="${name}"]`)
  }

  say(name, text) {
    if (this.part(name).textContent !== text) this.part(name).textContent = text
  }

  // The sliders hold the logarithms of the learning rates.
  rate(player) {
    return Number((10 ** this.controls[player].value).toPrecision(2))
  }

  // Drawing and undoing

  setDrawing(drawing) {
    this.drawing = drawing
    this.before = null
    this.endGame()
    this.say("notice", "")
  }

  rememberForUndo() {
    this.undoSteps = [...this.undoSteps, this.drawing].slice(-MOST_UNDO_STEPS)
  }

  replaceDrawing(drawing) {
    this.rememberForUndo()
    this.setDrawing(drawing)
  }

  dab(place) {
    const [tool, radius] = [this.controls.tool.value, this.controls.brush.valueAsNumber]
    if (tool === "rub") return this.setDrawing(rubOut(this.drawing, place, radius))
    this.setDrawing(paint(this.drawing, place, radius, tool === "a" ? 0 : 1, reachOf(this.drawing.points)))
    if (this.drawing.points.length === MOST_POINTS) {
      this.say("notice", `The plot is full, at ${MOST_POINTS} points. Rub some out to paint more.`)
    }
  }

  turnTo(angle) {
    this.endGame()
    this.say("notice", "")
    this.angle = Math.round(2 * angle) / 2 // the Angle slider's step
    this.controls.method.value = "hand"
  }

  // The game

  // Let these players take one step each. A new game starts from the arrow's direction.
  step(...players) {
    if (!this.game) {
      this.game = new Game(this.drawing.points, this.drawing.labels, this.angle)
      for (const choice of this.controls.method) choice.checked = false
    }
    if (players.includes("classifier")) this.game.stepClassifier(this.rate("classifier"))
    if (players.includes("eraser")) this.game.stepEraser(this.rate("eraser"))
    this.angle = this.game.angle
  }

  play() {
    this.timer = setInterval(() => {
      this.step("classifier", "eraser")
      this.render()
      if (this.game.moves.eraser % 12 === 0) this.save()
    }, ROUND_MILLISECONDS)
  }

  pause() {
    clearInterval(this.timer)
    this.timer = null
  }

  endGame() {
    this.pause()
    this.game = null
    this.say("result", "") // a challenge was checked on the earlier points and direction
    this.controls.method.value ||= "hand"
  }

  // The link

  // Show a fragment's drawing and settings. Return false, and change nothing, if it has no usable drawing.
  load(fragment) {
    const { drawing, settings, problem } = readFragment(fragment)
    if (problem) {
      this.say("notice", `${problem} The plot is unchanged.`)
      return false
    }
    if (writeFragment(drawing) !== writeFragment(this.drawing)) this.replaceDrawing(drawing)
    this.endGame()
    this.controls.method.value = "hand"
    const refused = LINKED_CONTROLS.filter((name) => name in settings && !this.setControl(name, settings[name]))
    this.say("notice", settings.task ? "In the lesson, the colours showed the task. Here they show the concept, which is the label to erase." : "")
    if (refused.length) this.say("notice", `The drawing was opened, but the link's value for “${refused.join("” and “")}” cannot be used.`)
    return true
  }

  // Give a control a link's value. Return false, and leave the control alone, if it has no such value.
  setControl(name, value) {
    const control = this.controls[name]
    const isOffered = control.type === "range"
      ? parseFloat(value) === Number(value) && Number(value) >= control.min && Number(value) <= control.max
      : Array.from(control).some((option) => option.value === value)
    if (isOffered) control.value = value
    if (isOffered && name === "angle") this.angle = Number(value)
    return isOffered
  }

  // Open the address bar's link. A bad link stays in the address bar, where it can be repaired.
  followLink() {
    if (location.pathname !== this.path) return
    const isUsable = !location.hash || this.load(location.hash.slice(1))
    this.render()
    if (isUsable) this.save()
  }

  save() {
    const settings = Object.fromEntries(LINKED_CONTROLS.map((name) => [name, this.controls[name].value]))
    const fragment = writeFragment(this.drawing, { ...settings, method: settings.method || "hand", angle: Number(this.angle.toFixed(2)) })
    storedFragment(fragment)
    // In the app, the address may already belong to the next page.
    if (location.pathname === this.path) history.replaceState(history.state, "", `#${fragment}`)
  }

  async copyLink() {
    try {
      await navigator.clipboard.writeText(location.href)
      this.say("notice", "A link to this drawing has been copied.")
    } catch {
      this.say("notice", "The browser did not allow copying. Copy the address bar, which holds this drawing.")
    }
  }

  // Input

  connectControls() {
    const stepAlone = (player) => {
      this.pause()
      this.step(player)
    }
    const actions = {
      preset: (name) => this.replaceDrawing(presetDrawing(name)),
      clear: () => this.replaceDrawing({ points: [], labels: [] }),
      undo: () => this.setDrawing(this.undoSteps.pop()),
      copy: () => {
        this.save()
        this.copyLink()
      },
      play: () => (this.timer ? this.pause() : this.play()),
      step: stepAlone,
      check: () => {
        const direction = { method: this.controls.method.value, angle: this.angle }
        const [isSolved, reason] = checkChallenge(this.controls.challenge.value, this.drawing, direction)
        this.say("result", `${isSolved ? "You solved it." : "It is not solved yet."} ${reason}`)
        this.part("result").dataset.solved = isSolved
      },
    }
    for (const button of this.form.querySelectorAll("button")) {
      button.onclick = () => {
        actions[button.name](button.value)
        this.render()
        this.save()
      }
    }
    this.form.oninput = ({ target }) => {
      if (target.name === "angle") this.turnTo(target.valueAsNumber)
      if (target.name === "method") this.endGame()
      if (target.name === "challenge") this.say("result", "")
      if (target.name === "brush") this.showBrush(this.brush)
      this.render()
    }
    // A held key changes a slider faster than browsers let a page rewrite its address.
    this.form.onchange = () => this.isKeyHeld || this.save()
    this.form.onkeydown = ({ repeat }) => void (this.isKeyHeld = repeat)
    this.form.onkeyup = ({ key }) => {
      this.isKeyHeld = false
      if (key in KEY_MOVES || [" ", "Enter", "PageUp", "PageDown"].includes(key)) this.save()
    }
    this.form.onsubmit = (event) => event.preventDefault()
  }

  showBrush(place) {
    this.brush = place ?? this.brush
    drawBrush(this.svg, place, this.controls.brush.valueAsNumber)
  }

  connectPointer() {
    const { svg } = this
    let gesture = null
    const isOnHandle = (place) => {
      const reach = reachOf(this.drawing.points)
      return Math.hypot(...minus(place, arrowTip(this.eraser, reach))) < reach / 8
    }
    const follow = (event) => {
      const place = pointerPlace(svg, event)
      const isTurning = gesture ? gesture.isTurning : isOnHandle(place)
      svg.style.cursor = isTurning ? "grab" : ""
      this.showBrush(isTurning ? null : place)
      if (gesture?.pointerId !== event.pointerId) return
      if (isTurning) this.turnTo(angleOf(minus(place, this.eraser.centre)))
      else if (gesture.last && Math.hypot(...minus(place, gesture.last)) < this.controls.brush.value / 2) return
      else this.dab((gesture.last = place))
      this.render()
    }
    svg.onpointerdown = (event) => {
      if (gesture || event.button !== 0) return
      gesture = { pointerId: event.pointerId, isTurning: isOnHandle(pointerPlace(svg, event)) }
      if (!gesture.isTurning) this.rememberForUndo()
      svg.setPointerCapture(event.pointerId)
      follow(event)
    }
    svg.onpointermove = follow
    svg.onpointerup = svg.onpointercancel = ({ pointerId }) => {
      if (gesture?.pointerId !== pointerId) return
      gesture = null
      this.save()
    }
    svg.onpointerleave = () => this.showBrush(null)
  }

  connectKeyboard() {
    const frame = this.svg.parentElement
    frame.onfocus = () => this.showBrush(this.brush)
    frame.onblur = () => this.showBrush(null)
    frame.onkeydown = (event) => {
      const reach = reachOf(this.drawing.points)
      if (event.altKey || event.ctrlKey || event.metaKey) return
      if (event.key in KEY_MOVES) {
        this.showBrush(plus(this.brush, KEY_MOVES[event.key], 0.25).map((value) => Math.max(-reach, Math.min(reach, value))))
      } else if ([" ", "Enter"].includes(event.key)) {
        if (!event.repeat) this.rememberForUndo()
        this.dab(this.brush)
        this.render()
      } else return
      event.preventDefault()
    }
  }

  // Output

  render() {
    const { points, labels } = this.drawing
    const [method, isScored] = [this.controls.method.value || "game", hasEnough(labels)]
    const isFitted = isScored && FITTED_METHODS.includes(method)
    const fitted = isFitted && fitEraser(method, points, labels)
    if (fitted) this.angle = angleOf(fitted.removed)
    this.eraser = fitted || orthogonalEraser(points, this.angle)
    const after = isScored ? runProbes(remainingRows(points, this.eraser.removed), labels) : null
    if (isScored) this.before ??= runProbes(points, labels)
    drawPlot(this.svg, this.drawing, this.eraser, after?.linear, this.game)
    this.renderScores(after)
    this.say("method", isFitted && !fitted ? EQUAL_MEANS : METHOD_NOTES[method])
    this.renderControls(isScored)
  }

  renderScores(after) {
    const { points, labels } = this.drawing
    const [status, answer, evidence] = after ? verdictOf(this.before, after, labels) : ["inconclusive", TOO_FEW, ""]
    this.part("verdict").style.setProperty("--tone", `var(--pg-${status})`)
    // A screen reader would otherwise read out every round of the game.
    this.part("verdict").ariaLive = this.timer ? "off" : "polite"
    this.say("answer", answer)
    this.say("evidence", evidence)
    const chance = chanceLevels(labels)
    const cells = after && {
      accuracy: [this.before.linear, after.linear, chance].map(({ accuracy }) => percent(accuracy)),
      loss: [this.before.linear, after.linear, chance].map(({ loss }) => loss.toFixed(3)),
      nonlinear: [this.before.nonlinear, after.nonlinear, chance.accuracy].map(percent),
    }
    for (const row of ["accuracy", "loss", "nonlinear"]) {
      this.part(row).querySelectorAll("td").forEach((cell, column) => (cell.textContent = cells?.[row][column] ?? "–"))
    }
    this.say("neighbours", String(after ? neighbourCount(labels) : MOST_NEIGHBOURS))
    this.say("edit", after ? percent(editSize(this.eraser, points)) : "not measured yet")
    classSizes(labels).forEach((size, label) => this.say(`size-${label}`, `${size} ${size === 1 ? "point" : "points"}`))
  }

  renderControls(isScored) {
    const { controls } = this
    const showValue = (name, text) => this.say(`${name}-value`, (controls[name].ariaValueText = text))
    controls.angle.value = this.angle
    showValue("angle", `${Number(this.angle.toFixed(1))}°`)
    for (const player of ["classifier", "eraser"]) showValue(player, String(this.rate(player)))
    for (const button of [controls.play, ...controls.step]) button.disabled = !isScored
    controls.play.textContent = this.timer ? "Pause" : "Play"
    controls.undo.disabled = !this.undoSteps.length
    this.part("weights-key").hidden = !this.game
    this.say("game", gameNote(this.game))
    this.say("task", CHALLENGES[controls.challenge.value].task)
  }
}

// Start the playground whose markup is inside `parentElement`, and return a function that stops it.
// Streamlit may call this again for a playground that is already running.
function mountPlayground({ parentElement }) {
  const form = parentElement.querySelector(".pg")
  const playground = (form.playground ??= new Playground(form))
  playground.onHashChange ??= () => playground.followLink()
  addEventListener("hashchange", playground.onHashChange)
  return () => {
    playground.pause()
    removeEventListener("hashchange", playground.onHashChange)
  }
}
