"""Results as figures, lessons and files."""
