// Shows the bars of a scan in the app, and reports clicks. The server has escaped the HTML.
export default function ({ data, parentElement, setTriggerValue }) {
  const holder = parentElement.querySelector("div.holder")
  holder.onclick = (event) => {
    const button = event.target.closest("button")
    if (!button) return
    setTriggerValue("clicked", { action: button.dataset.action, name: data.names[button.dataset.index] })
  }
  if (holder.shown === data.html) return

  // Keep the keyboard's focus and the list's position when the bars are drawn again.
  const focused = holder.querySelector(":focus")?.dataset.index
  const scrolled = holder.querySelector("ol")?.scrollTop ?? 0
  holder.innerHTML = holder.shown = data.html
  holder.querySelector("ol").scrollTop = scrolled
  const bar = holder.querySelector(`.bar[data-index="${focused}"]`)
  bar?.focus({ preventScroll: true })
  bar?.parentElement.scrollIntoView({ block: "nearest" })
}
