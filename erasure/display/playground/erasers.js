// Erasers in the plane, and R-LACE's game. An eraser slides every point along its unit vector
// `removed`, onto the line through `centre` that is perpendicular to its `normal`.

const BATCH_SIZE = 32 // as in chapter 4 of the lesson

const unit = (degrees) => [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)]
const angleOf = ([x, y]) => ((Math.atan2(y, x) * 180) / Math.PI + 360) % 360
const quarterTurn = ([x, y]) => [-y, x]

function orthogonalEraser(points, angle) {
  return { removed: unit(angle), normal: unit(angle), centre: points.length ? meanRow(points) : [0, 0] }
}

function applyEraser({ removed, normal, centre }, point) {
  return plus(point, removed, -dot(normal, minus(point, centre)) / dot(normal, removed))
}

// Return the one coordinate that each point keeps. It does not depend on where the points land.
function remainingRows(points, removed) {
  return points.map((point) => [dot(quarterTurn(removed), point)])
}

function meanDifference(points, labels) {
  const [a, b] = [0, 1].map((label) => meanRow(points.filter((_, n) => labels[n] === label)))
  return minus(b, a)
}

function centredPoints(points) {
  const centre = meanRow(points)
  return points.map((point) => minus(point, centre))
}

// Return the mean squared distance that the eraser moves the points, divided by their variance.
function editSize(eraser, points) {
  const squares = (rows) => sum(rows.map((row) => dot(row, row)))
  const moves = points.map((point) => minus(applyEraser(eraser, point), point))
  return squares(moves) / Math.max(squares(centredPoints(points)), TINY)
}

// Fit "inlp" (its first step), "mean" or "leace". Return null if the class means are already equal.
function fitEraser(method, points, labels) {
  const difference = meanDifference(points, labels)
  if (Math.hypot(...difference) < TINY) return null
  const centred = centredPoints(points)
  if (method === "inlp") {
    // The library divides the points by their overall standard deviation, and uses C = 1.
    const spread = Math.sqrt(mean(centred.flat().map((value) => value ** 2)))
    const { weights } = fitLogistic(centred.map((point) => scaled(point, 1 / spread)), labels, 1)
    return orthogonalEraser(points, angleOf(weights))
  }
  const eraser = orthogonalEraser(points, angleOf(difference))
  if (method === "mean") return eraser
  // TINY keeps the covariance invertible when all the points lie on one line.
  const covariance = [0, 1].map((i) => [0, 1].map((j) => mean(centred.map((p) => p[i] * p[j])) + (i === j ? TINY : 0)))
  return { ...eraser, normal: solve(covariance, difference) }
}

// R-LACE's game, as its paper plays it. The relaxed eraser is I - Q, and in the plane
// Q = [[1/2 + a, b], [b, 1/2 - a]]. The Fantope is then the disc of radius 1/2 in (a, b).
class Game {
  constructor(points, labels, angle) {
    this.points = centredPoints(points)
    this.labels = labels
    this.disc = scaled(unit(2 * angle), 0.5)
    this.angle = angle
    this.weights = [0, 0]
    this.bias = Math.log(mean(labels) / (1 - mean(labels)))
    this.moves = { classifier: 0, eraser: 0 }
  }

  // Return (I - Q) · vector.
  keep([x, y]) {
    const [a, b] = this.disc
    return [(0.5 - a) * x - b * y, (0.5 + a) * y - b * x]
  }

  // Return the share of the arrow's direction that Q removes, which is its larger eigenvalue.
  shareRemoved() {
    return 0.5 + Math.hypot(...this.disc)
  }

  score(n) {
    return dot(this.weights, this.keep(this.points[n])) + this.bias
  }

  loss() {
    return mean(this.labels.map((label, n) => logLoss(this.score(n), label)))
  }

  randomBatch() {
    return Array.from({ length: BATCH_SIZE }, () => Math.floor(Math.random() * this.labels.length))
  }

  // Return the gradient of the batch's loss for the weights (I - Q) · weights, and for the bias.
  gradients(batch) {
    const errors = batch.map((n) => sigmoid(this.score(n)) - this.labels[n])
    return [meanRow(batch.map((n, i) => scaled(this.points[n], errors[i]))), mean(errors)]
  }

  stepClassifier(rate, batch = this.randomBatch()) {
    const [gradient, biasGradient] = this.gradients(batch)
    this.weights = plus(this.weights, this.keep(gradient), -rate)
    this.bias -= rate * biasGradient
    this.moves.classifier++
  }

  stepEraser(rate, batch = this.randomBatch()) {
    const [[gx, gy]] = this.gradients(batch)
    const [wx, wy] = this.weights
    const stepped = plus(this.disc, [wx * gx - wy * gy, wx * gy + wy * gx], -rate / 2)
    this.disc = scaled(stepped, 0.5 / Math.max(0.5, Math.hypot(...stepped)))
    // A direction and its opposite are the same eraser. Choose the one nearer to the last angle.
    const angle = angleOf(this.disc) / 2
    this.angle = dot(unit(angle), unit(this.angle)) < 0 ? angle + 180 : angle
    this.moves.eraser++
  }
}
