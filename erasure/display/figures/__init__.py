"""Results -> Plotly figures. They set no text or grid colour; the page's theme does."""
