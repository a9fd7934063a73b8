// Takes two clicks on a picture, in widths of that picture.
export default function ({ parentElement, data, setTriggerValue }) {
  const frame = parentElement.querySelector(".lab-eyes")
  const picture = frame.querySelector("img")
  Object.assign(picture, { src: data.url, alt: data.alt })
  const mark = (clicks) => frame.replaceChildren(picture, ...clicks.map(([across, down]) => {
    const ring = document.createElement("i")
    ring.style.cssText = `left: ${100 * across}%; margin-top: ${100 * down}%`
    return ring
  }))
  mark(frame.clicks?.length ? frame.clicks : data.marks)
  picture.onclick = ({ offsetX, offsetY }) => {
    const clicks = [...(frame.clicks ?? []), [offsetX / picture.width, offsetY / picture.width]]
    mark(clicks)
    frame.clicks = clicks.length < 2 ? clicks : []
    if (clicks.length === 2) setTriggerValue("clicked", clicks)
  }
}
