// A chapter of the lesson in a file. The address holds its settings and its slider, after the #.

function showChapter(films) {
  const settings = document.getElementById("settings")
  const linked = new URLSearchParams(location.hash.slice(1))
  for (const input of settings.elements) if (linked.get(input.name) === input.value) input.checked = true
  let at = linked.get("at")
  const chosen = () => [...new FormData(settings)]
  const link = () => history.replaceState(null, "", `#${new URLSearchParams([...chosen(), ...(at ? [["at", at]] : [])])}`)
  const show = () => mount({
    parentElement: document.getElementById("film"),
    data: { spec: films[chosen().map(([, value]) => value).join()], at },
    setStateValue(_, rested) {
      at = rested.at
      link()
    },
  })
  settings.onchange = () => {
    link()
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
