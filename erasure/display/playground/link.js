// Writes a drawing as the part of a link after the #, which browsers never send to a server.
// `a` and `b` hold each class's points, with two base-64 digits for each coordinate. `n` counts the
// points, so that a link that was cut short is noticed. link_fragment in __init__.py writes the same.

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
const STEPS_PER_UNIT = 256
const LEVELS = 64 * 64

const levelOf = (value) => Math.max(0, Math.min(LEVELS - 1, Math.round(value * STEPS_PER_UNIT + LEVELS / 2)))
const valueAt = (level) => (level - LEVELS / 2) / STEPS_PER_UNIT
// Round a point as a link would, so that a link gives exactly the same scores.
const snapToGrid = (point) => point.map((value) => valueAt(levelOf(value)))

function writeFragment({ points, labels }, settings = {}) {
  const [a, b] = [0, 1].map((label) => points
    .filter((_, n) => labels[n] === label)
    .flatMap((point) => point.map(levelOf))
    .map((level) => DIGITS[level >> 6] + DIGITS[level & 63])
    .join(""))
  return String(new URLSearchParams({ ...settings, a, b, n: points.length }))
}

// Return a fragment's `drawing` and its other `settings`, or a sentence that states its `problem`.
function readFragment(fragment) {
  const { a, b, n, ...settings } = Object.fromEntries(new URLSearchParams(fragment))
  if (a === undefined && b === undefined) return { problem: "This link holds no drawing." }
  const texts = [a ?? "", b ?? ""]
  const count = texts.join("").length / 4
  if (count > MOST_POINTS) {
    return { problem: `This link holds ${Math.ceil(count).toLocaleString("en")} points, but the playground takes at most ${MOST_POINTS}.` }
  }
  if (n !== String(count) || !texts.every((text) => /^([\w-]{4})*$/.test(text))) {
    return { problem: "This link is damaged or was cut short. Ask its sender for the complete link." }
  }
  const coordinate = (digits) => valueAt(64 * DIGITS.indexOf(digits[0]) + DIGITS.indexOf(digits[1]))
  const classes = texts.map((text) => (text.match(/.{4}/g) ?? []).map((point) => point.match(/../g).map(coordinate)))
  const labels = classes.flatMap((points, label) => points.map(() => label))
  return { drawing: { points: classes.flat(), labels }, settings }
}
