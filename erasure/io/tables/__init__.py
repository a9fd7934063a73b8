"""Read the cells of a table in any format, and decide which columns are the vectors."""
