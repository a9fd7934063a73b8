"""Plotly figures of results. They set no text or grid colour, because the page's theme does."""
