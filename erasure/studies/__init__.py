"""Analyses that go beyond one audit: comparisons, fairness, words, images and language models."""
