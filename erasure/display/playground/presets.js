// The playground's ready-made drawings, and its brush. A drawing is { points, labels }.

const MOST_POINTS = 600
const POINTS_PER_DAB = 4

// Return a function that gives the same random numbers between 0 and 1 on every visit.
function seededRandom(seed) {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647
}

// Draw a point from the standard normal distribution, cut off at a distance of 2.6.
function normalPoint(random) {
  return scaled(unit(360 * random()), Math.sqrt(-2 * Math.log(1 - 0.966 * random())))
}

// Return a point of a cloud that has these standard deviations along and across its axis.
function cloudPoint(label, [u, v], along, across, axis) {
  return plus(plus(scaled(unit(30), 3 * label - 1.5), unit(axis), along * u), unit(axis + 90), across * v)
}

// Each preset has the sizes of its classes, and a function that places a class's nth point from its noise.
const PRESETS = {
  round: { sizes: [100, 100], place: (label, noise) => cloudPoint(label, noise, 0.8, 0.8, 0) },
  slanted: { sizes: [100, 100], place: (label, noise) => cloudPoint(label, noise, 1.5, 0.45, 65) },
  unequal: { sizes: [160, 40], place: (label, noise) => cloudPoint(label, noise, 0.8, 0.8, 0) },
  rings: {
    sizes: [100, 100],
    place: (label, noise, n) => plus(scaled(unit(3.6 * n), 1 + 2.4 * label), noise, 0.2),
  },
  xor: {
    sizes: [100, 100],
    place: (label, noise, n) => plus(scaled(unit(45 + 90 * label + 180 * n), 2.8), noise, 0.6),
  },
}

function presetDrawing(name) {
  const { sizes, place } = PRESETS[name]
  const random = seededRandom(12345678)
  const labels = sizes.flatMap((size, label) => Array(size).fill(label))
  // Each class's noise has exactly mean 0 and covariance I, so that sampling error adds no pattern.
  const noise = sizes.flatMap((size) => whiten(Array.from({ length: size }, () => normalPoint(random))))
  return { points: labels.map((label, n) => snapToGrid(place(label, noise[n], n))), labels }
}

// Return the drawing with a few more points under the brush, none farther out than `reach`.
function paint({ points, labels }, centre, radius, label, reach) {
  const count = Math.min(POINTS_PER_DAB, MOST_POINTS - points.length)
  const added = Array.from({ length: count }, () => plus(centre, unit(360 * Math.random()), radius * Math.sqrt(Math.random())))
    .map(snapToGrid)
    .filter((point) => point.every((value) => Math.abs(value) < reach))
  return { points: [...points, ...added], labels: [...labels, ...added.map(() => label)] }
}

// Return the drawing without the points under the brush.
function rubOut({ points, labels }, centre, radius) {
  const isKept = (_, n) => Math.hypot(...minus(points[n], centre)) > radius
  return { points: points.filter(isKept), labels: labels.filter(isKept) }
}
