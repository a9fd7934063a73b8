"""Read and write each file format, with one module for each format."""
