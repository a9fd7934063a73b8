"""Closer looks at one result, for words, images and fairness."""
