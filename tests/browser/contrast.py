"""WCAG's contrast of every visible text on a page."""

_FAINT = """(least) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
  const lightness = (layers) => {
    for (const [colour, opacity] of layers) {
      Object.assign(paint, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1)
    }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
  }
  const faint = []
  for (const node of document.querySelectorAll("[data-testid=stMain] *")) {
    const words = [...node.childNodes].filter((n) => n.nodeType === 3).map((n) => n.data).join("")
    if (!words.trim() || !node.checkVisibility() || node.closest(":disabled, svg")) continue
    const under = []
    let opacity = 1
    for (let at = node; at; at = at.parentElement) {
      under.unshift([getComputedStyle(at).backgroundColor, 1])
      opacity *= getComputedStyle(at).opacity
    }
    const ground = lightness([["white", 1], ...under])
    const ink = lightness([[getComputedStyle(node).color, opacity]])
    const ratio = Math.max(ink / ground, ground / ink)
    if (opacity && ratio < least) faint.push(`${words.trim().slice(0, 30)}: ${ratio.toFixed(1)}`)
  }
  return faint
}"""


def faint_texts(page, least=4.5):
    return page.evaluate(_FAINT, least)
