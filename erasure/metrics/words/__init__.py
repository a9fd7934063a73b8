"""Word vectors: concepts without labels, neighbours, and tests of bias and meaning."""
