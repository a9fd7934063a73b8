"""Benchmarks that check the speed and memory targets, and measure the manual's results."""
