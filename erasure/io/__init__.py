"""Files and demos in, files out. Nothing is imported here, so that `--help` is instant."""
