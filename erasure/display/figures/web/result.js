// Runs a saved report: search, selection, nearest neighbours and replay, all without a server.

const MOST_LISTED = 24
const REPLAY_MILLISECONDS = 4500

function showResult({ charts: specs, rows, labels, nearest }) {
  registerRows(rows)
  const known = window.labRows[rows.id]
  const hasRounds = Boolean(specs.curve && JSON.parse(specs.curve).game.moves)
  const part = (id) => document.getElementById(id)
  const show = (id, spec, extra) => mount({ parentElement: part(id), ...extra, data: { spec, ...extra?.data } })
  const neighbours = nearest?.map((packed) => new Uint16Array(bytesOf(packed).buffer))
  const nearTo = (row) => (neighbours ?? []).map((all) => {
    const [count, place] = [all.length / rows.rows.length, known.place.get(row)]
    return Array.from(all.subarray(count * place, count * (place + 1)), (near) => rows.rows[near])
  })

  // Show a titled list of rows, each as a button that selects the row.
  function list(title, listed) {
    const section = element("section", "", part("found"))
    element("b", "", section).textContent = title
    for (const row of listed.slice(0, MOST_LISTED)) {
      const [button, place] = [element("button", "", section), known.place.get(row)]
      if (place < known.sheet?.count) {
        const { across, side, places } = known.sheet
        const tile = places ? row : place
        Object.assign(element("canvas", "", button), { width: side, height: side }).getContext("2d")
          .drawImage(known.image, -(tile % across) * side, -Math.floor(tile / across) * side)
      }
      button.append([...new Set([labels[place], known.captions?.[place] || `row ${row}`])].filter(Boolean).join(" · "))
      button.onclick = () => select([row])
    }
  }

  function select(selected) {
    const near = selected.length === 1 ? nearTo(selected[0]) : []
    show("picture", specs.picture, { data: { selected, near }, setStateValue: (_, picked) => select(picked.rows) })
    part("found").replaceChildren()
    part("count").textContent = selected.length ? `${selected.length.toLocaleString("en")} selected` : ""
    if (selected.length) list(selected.length > MOST_LISTED ? `The first ${MOST_LISTED} selected rows` : "Selected", selected)
    near.forEach((nearRows, side) => list(`Nearest neighbours ${side ? "after" : "before"} erasure, by cosine similarity`, nearRows))
    if (selected.length === 1 && !nearest) part("count").append(". This report has too many rows to store their nearest neighbours. Open the data in the app to see them.")
  }

  // Show the fit's rounds in turn. If the report lacks their points, glide from Before to After.
  function replay() {
    const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches
    const curve = charts.get(part("curve"))
    if (curve && !isStill) curve.queue.then(() => curve.scrubber?.play(REPLAY_MILLISECONDS))
    specs.picture = JSON.stringify({ ...JSON.parse(specs.picture), revision: Date.now(), glides: !hasRounds })
    select([])
  }

  part("search").oninput = ({ target }) => {
    const query = target.value.trim().toLowerCase()
    const texts = rows.rows.map((_, place) => (known.captions?.[place] ?? labels[place]).toLowerCase())
    const where = (matches) => rows.rows.filter((_, place) => query && matches(texts[place]))
    const exact = where((text) => text === query)
    select(exact.length ? exact : where((text) => text.includes(query)))
    if (query && !part("count").textContent) part("count").textContent = `None of the plotted rows contains “${target.value.trim()}”.`
  }
  part("replay").onclick = replay
  for (const id of ["curve", "probes", "curves"]) if (specs[id] && part(id)) show(id, specs[id])
  replay()
}
