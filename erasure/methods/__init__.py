"""The erasure methods, one in each file. `registry` lists them without importing them."""
