"""Speed and memory targets, and the figures in the docs."""
