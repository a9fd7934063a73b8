// Runs a chapter of the lesson on the static site. The URL holds the chapter's settings and the
// slider's value after the #.

function showChapter(films) {
  const settings = document.getElementById("settings")
  const linked = new URLSearchParams(location.hash.slice(1))
  for (const input of settings.elements) if (linked.get(input.name) === input.value) input.checked = true
  let at = linked.get("at")
  const chosen = () => [...new FormData(settings)]
  const updateUrl = () => {
    const parameters = new URLSearchParams(chosen())
    if (at) parameters.append("at", at)
    history.replaceState(null, "", `#${parameters}`)
  }
  const show = () => mount({
    parentElement: document.getElementById("film"),
    data: { spec: films[chosen().map(([, value]) => value).join()], at, playground: "playground.html" },
    setStateValue(_, rested) {
      at = rested.at
      updateUrl()
    },
  })
  settings.onchange = () => {
    updateUrl()
    show()
  }
  show()

  const quiz = document.getElementById("quiz")
  quiz.onchange = ({ target }) => {
    quiz.querySelector("output b").textContent = target.dataset.reply
    quiz.querySelector("output").hidden = false
  }
  document.body.onkeydown = (event) => {
    const rel = { PageUp: "prev", PageDown: "next" }[event.key]
    if (rel) document.querySelector(`a[rel=${rel}]`)?.click()
  }
}
