// Decompresses and loads Plotly. The app and the reports hold it compressed to a third of its size.

function bytesOf(base64) {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place)
  return bytes
}

async function unpackPlotly(base64) {
  if (window.labPlotly) return
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))
  const module = { exports: {} }
  new Function("module", "exports", await new Response(stream).text())(module, {})
  window.labPlotly = module.exports
  window.dispatchEvent(new Event("lab-plotly"))
}
