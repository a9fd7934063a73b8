"""One file a method. `registry` lists them without importing any."""
