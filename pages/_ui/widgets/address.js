// Writes the address bar. Streamlit would add a step to the history for
// every change of the query; here only a move does.

function takeOver() {
  const tab = { push: history.pushState.bind(history) }
  history.pushState = (state, title, url) => {
    if (new URL(url, location).pathname !== location.pathname) tab.push(state, title, url)
  }
  addEventListener("popstate", () => (tab.left = tab.arrival))
  return tab
}

export default function ({ data }) {
  const tab = (window.labAddress ??= takeOver())
  // What was drawn before the user pressed Back says nothing of the step that is now current.
  if (data.arrival === tab.left) return
  const embedding = location.search.slice(1).split("&").filter((part) => part.startsWith("embed"))
  const query = [data.query, ...embedding].filter(Boolean).join("&")
  const url = location.pathname + (query && `?${query}`)
  // Without a move the address keeps its anchor, which names a glossary term or holds a drawing.
  if (data.arrival === tab.arrival && data.moves !== tab.moves) tab.push({}, "", url)
  else history.replaceState(history.state, "", url + location.hash)
  Object.assign(tab, { arrival: data.arrival, moves: data.moves })
}
