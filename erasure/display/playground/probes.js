// The playground's two probes. A row is an array of one or two numbers, and a label is 0 or 1.

const TINY = 1e-9
const PROBE_C = 100 // scikit-learn's C: the penalty only keeps the weights finite
const MOST_NEIGHBOURS = 15

const sum = (values) => values.reduce((total, value) => total + value, 0)
const mean = (values) => sum(values) / values.length
const dot = (u, v) => u.reduce((total, value, i) => total + value * v[i], 0)
const scaled = (u, factor) => u.map((value) => value * factor)
const plus = (u, v, factor = 1) => u.map((value, i) => value + factor * v[i])
const minus = (u, v) => plus(u, v, -1)
const meanRow = (rows) => rows[0].map((_, i) => mean(rows.map((row) => row[i])))
const sigmoid = (score) => 1 / (1 + Math.exp(-score))
const classSizes = (labels) => [labels.length - sum(labels), sum(labels)]

// Return the logistic loss of one score, in a form that cannot overflow.
function logLoss(score, label) {
  return Math.max(score, 0) - label * score + Math.log1p(Math.exp(-Math.abs(score)))
}

// Solve matrix · x = target for a positive definite matrix, by Gauss-Jordan elimination.
function solve(matrix, target) {
  let rows = matrix.map((row, i) => [...row, target[i]])
  for (let i = 0; i < rows.length; i++) {
    const pivot = scaled(rows[i], 1 / rows[i][i])
    rows = rows.map((row, j) => (j === i ? pivot : plus(row, pivot, -row[i])))
  }
  return rows.map((row) => row.at(-1))
}

// Fit scikit-learn's LogisticRegression(C) by Newton's method. Return its weights and its bias.
function fitLogistic(rows, labels, C) {
  const inputs = rows.map((row) => [...row, 1])
  const penalties = [...rows[0].map(() => 1 / C), 0]
  const objective = (theta) =>
    sum(inputs.map((input, n) => logLoss(dot(theta, input), labels[n]))) +
    dot(penalties, theta.map((value) => value ** 2)) / 2
  let theta = penalties.map(() => 0)
  for (let iteration = 0; iteration < 50; iteration++) {
    const gradient = theta.map((value, i) => value * penalties[i])
    const hessian = penalties.map((penalty, i) => penalties.map((_, j) => (i === j ? penalty + TINY : 0)))
    inputs.forEach((input, n) => {
      const p = sigmoid(dot(theta, input))
      input.forEach((value, i) => {
        gradient[i] += (p - labels[n]) * value
        input.forEach((other, j) => (hessian[i][j] += p * (1 - p) * value * other))
      })
    })
    let step = solve(hessian, gradient)
    if (dot(step, gradient) < 1e-12) break
    const current = objective(theta)
    while (objective(minus(theta, step)) > current) step = scaled(step, 0.5)
    theta = minus(theta, step)
  }
  return { weights: theta.slice(0, -1), bias: theta.at(-1) }
}

// Rescale the rows to have mean 0 and covariance I, leaving out directions that have no variance.
function whiten(rows) {
  const columns = []
  meanRow(rows).forEach((centre, i) => {
    let column = rows.map((row) => row[i] - centre)
    for (const earlier of columns) column = plus(column, earlier, -dot(column, earlier) / rows.length)
    const spread = Math.sqrt(dot(column, column) / rows.length)
    if (spread > TINY) columns.push(scaled(column, 1 / spread))
  })
  return rows.map((_, n) => columns.map((column) => column[n]))
}

// Return the accuracy and the loss of guessing without looking at the points.
function chanceLevels(labels) {
  const share = mean(labels)
  const loss = -share * Math.log(share) - (1 - share) * Math.log(1 - share)
  return { accuracy: Math.max(share, 1 - share), loss }
}

// Train a linear probe, and return its score for each row, its accuracy and its loss. The rows are
// whitened, so that the penalty cannot hide a difference along a thin direction. The probe is scored
// on its training rows: if the class means are equal, leaving a row out tilts the probe against that
// row, and the score would fall far below chance and flatter the eraser.
function linearProbe(rows, labels) {
  const features = whiten(rows)
  const { weights, bias } = fitLogistic(features, labels, PROBE_C)
  const scores = features.map((row) => dot(weights, row) + bias)
  return {
    scores,
    accuracy: mean(scores.map((score, n) => Number(score > TINY) === labels[n])),
    loss: mean(scores.map((score, n) => logLoss(score, labels[n]))),
  }
}

// Return an odd number of neighbours that is small enough for the smaller class to win a vote.
function neighbourCount(labels) {
  return Math.min(MOST_NEIGHBOURS, Math.floor(Math.min(...classSizes(labels)) / 2) | 1)
}

// Return the leave-one-out accuracy of a vote among each row's nearest neighbours. Rows at the same
// distance as the last neighbour all vote, so that the order of the rows cannot reveal their labels.
function neighbourAccuracy(rows, labels) {
  const count = neighbourCount(labels)
  const [xs, ys] = [0, 1].map((axis) => Float64Array.from(rows, (row) => row[axis] ?? 0))
  const distances = new Float64Array(rows.length)
  return mean(labels.map((label, n) => {
    const nearest = new Float64Array(count).fill(Infinity)
    for (let other = 0; other < rows.length; other++) {
      const distance = other === n ? Infinity : Math.sqrt((xs[other] - xs[n]) ** 2 + (ys[other] - ys[n]) ** 2)
      distances[other] = distance
      let place = count - 1
      if (distance >= nearest[place]) continue
      for (; place > 0 && nearest[place - 1] > distance; place--) nearest[place] = nearest[place - 1]
      nearest[place] = distance
    }
    const votes = labels.filter((_, other) => distances[other] <= nearest[count - 1] + TINY)
    return Number(mean(votes) > 0.5) === label
  }))
}

function runProbes(rows, labels) {
  return { linear: linearProbe(rows, labels), nonlinear: neighbourAccuracy(rows, labels) }
}
