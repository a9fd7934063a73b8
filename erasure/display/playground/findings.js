// Turns the playground's scores into sentences, and checks its challenges.

const FEWEST_PER_CLASS = 10
const LOSS_TOLERANCE = 0.005
const TOO_FEW = `Paint at least ${FEWEST_PER_CLASS} points of each class, so that the probes can be scored.`

const percent = (share) => `${Math.round(100 * share)}%`
const hasEnough = (labels) => Math.min(...classSizes(labels)) >= FEWEST_PER_CLASS

// Return true if an accuracy is more than two standard errors above chance.
function beatsChance(accuracy, labels) {
  const chance = chanceLevels(labels).accuracy
  return accuracy > chance + 2 * Math.sqrt((chance * (1 - chance)) / labels.length)
}

// Return true if a linear probe does better than guessing. With unequal classes, only its loss may show that.
function readsClass({ accuracy, loss }, labels) {
  return loss < chanceLevels(labels).loss - LOSS_TOLERANCE || beatsChance(accuracy, labels)
}

// Return the status (which chooses a colour), the answer and the evidence for an erasure.
function verdictOf(before, after, labels) {
  const chance = chanceLevels(labels)
  const guessing = `where guessing gets ${percent(chance.accuracy)}`
  if (readsClass(after.linear, labels)) {
    const evidence = beatsChance(after.linear.accuracy, labels)
      ? `It gets ${percent(after.linear.accuracy)} accuracy, ${guessing}.`
      : `Its loss is ${after.linear.loss.toFixed(3)}, where guessing gives ${chance.loss.toFixed(3)}.`
    return ["not-erased", "A linear probe still reads the class.", evidence]
  }
  const evidence = `The non-linear probe gets ${percent(after.nonlinear)} accuracy, ${guessing}.`
  if (beatsChance(after.nonlinear, labels)) return ["linearly-erased", "Only a non-linear probe still reads the class.", evidence]
  if (!readsClass(before.linear, labels) && !beatsChance(before.nonlinear, labels)) {
    return ["undetectable", "Neither probe could read the class even before erasure.", "Paint the classes farther apart."]
  }
  if (after.nonlinear > chance.accuracy + 0.1) {
    return ["inconclusive", "There are too few points to tell whether the class is hidden.", evidence]
  }
  return ["erased", "Neither probe clearly beats guessing now.", evidence]
}

const METHOD_NOTES = {
  hand: "Drag the purple arrow's tip, or move the Angle slider. Every point slides parallel to the arrow onto one line. This is a projection.",
  inlp: "INLP (iterative null-space projection) trains a linear probe and removes the direction that the probe uses. This is its first step.",
  mean: "Mean projection removes the direction from one class mean to the other, so both means land on the same spot.",
  leace: "LEACE (least-squares concept erasure) also makes the class means equal. It tilts the line to move the points least, so its projection is oblique.",
  game: "The arrow shows the direction that R-LACE's eraser has chosen so far. The table scores new probes, and not the game's classifier.",
}
const EQUAL_MEANS = "The class means are already equal, so this method would remove nothing. The arrow stays where it was."

function gameNote(game) {
  if (!game) return `Each step learns from ${BATCH_SIZE} random points. A player's learning rate sets the size of its steps.`
  const steps = (count) => `${count} ${count === 1 ? "step" : "steps"}`
  const share = game.shareRemoved()
  return `The classifier has taken ${steps(game.moves.classifier)}, and the eraser ${game.moves.eraser}. ` +
    `The loss is ${game.loss().toFixed(3)}, where guessing gives ${chanceLevels(game.labels).loss.toFixed(3)}.` +
    (share < 0.95 ? ` For now, the eraser removes only ${percent(share)} of its direction.` : "")
}

const NOT_LINEAR = "A linear probe cannot read the class even before erasure. Paint the classes farther apart."

// Each challenge's `check` returns whether it is solved, and why.
const CHALLENGES = {
  hand: {
    task: "Turn the arrow by hand until a linear probe can only guess.",
    check({ points, labels }, { method, angle }) {
      if (!readsClass(linearProbe(points, labels), labels)) return [false, NOT_LINEAR]
      if (method !== "hand") return [false, "A method chose this direction. Turn the arrow yourself."]
      const probe = linearProbe(remainingRows(points, unit(angle)), labels)
      const losses = `The probe's loss is ${probe.loss.toFixed(3)}, where guessing gives ${chanceLevels(labels).loss.toFixed(3)}.`
      return readsClass(probe, labels) ? [false, `${losses} Watch the two class means.`] : [true, losses]
    },
  },
  inlp: {
    task: "Draw data on which INLP's first step fails. A new linear probe must still beat guessing by 15 percentage points.",
    needsOwnPoints: true,
    check({ points, labels }) {
      const eraser = fitEraser("inlp", points, labels)
      if (!eraser || !readsClass(linearProbe(points, labels), labels)) return [false, NOT_LINEAR]
      const { accuracy } = linearProbe(remainingRows(points, eraser.removed), labels)
      const chance = chanceLevels(labels).accuracy
      const evidence = `After INLP, a linear probe gets ${percent(accuracy)}, where guessing gets ${percent(chance)}.`
      const isSolved = accuracy >= chance + 0.15 - TINY && beatsChance(accuracy, labels)
      return [isSolved, isSolved ? evidence : `${evidence} Try two long, parallel strokes, one ahead of the other.`]
    },
  },
  leace: {
    task: "Draw data on which LEACE's edit size is at most three quarters of mean projection's.",
    needsOwnPoints: true,
    check({ points, labels }) {
      const erasers = ["leace", "mean"].map((method) => fitEraser(method, points, labels))
      if (!erasers[0] || !readsClass(linearProbe(points, labels), labels)) return [false, NOT_LINEAR]
      const [oblique, orthogonal] = erasers.map((eraser) => editSize(eraser, points))
      const evidence = `The edit size is ${percent(oblique)} for LEACE, and ${percent(orthogonal)} for mean projection.`
      const isSolved = oblique <= 0.75 * orthogonal
      return [isSolved, isSolved ? evidence : `${evidence} Try two thin, parallel strokes that lie close together, one ahead of the other.`]
    },
  },
  unhidable: {
    task: "Draw data that no projection onto a line can hide. The non-linear probe must clearly beat guessing at every angle.",
    needsOwnPoints: true,
    check({ points, labels }) {
      const guessing = `where guessing gets ${percent(chanceLevels(labels).accuracy)}`
      // The direction between the means comes first, because whole degrees can miss it on thin strokes.
      const angles = [angleOf(meanDifference(points, labels)) % 180, ...Array(180).keys()]
      let lowest = 1
      for (const angle of angles) {
        const accuracy = neighbourAccuracy(remainingRows(points, unit(angle)), labels)
        if (!beatsChance(accuracy, labels)) {
          return [false, `At ${Math.round(angle)}°, the probe gets only ${percent(accuracy)}, ${guessing}. Try surrounding one class with the other.`]
        }
        lowest = Math.min(lowest, accuracy)
      }
      return [true, `At every whole degree, the non-linear probe gets at least ${percent(lowest)}, ${guessing}.`]
    },
  },
}

// Return whether the drawing and the direction solve the named challenge, and a sentence on why.
function checkChallenge(name, drawing, direction) {
  if (!hasEnough(drawing.labels)) return [false, TOO_FEW]
  const isPreset = Object.keys(PRESETS).some((preset) => writeFragment(presetDrawing(preset)) === writeFragment(drawing))
  if (CHALLENGES[name].needsOwnPoints && isPreset) return [false, "These points are a preset. Press Clear, and paint your own."]
  return CHALLENGES[name].check(drawing, direction)
}
