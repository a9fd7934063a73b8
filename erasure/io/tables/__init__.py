"""Tables, whichever format they came in: their cells, and which columns are the vectors."""
