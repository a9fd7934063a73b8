"""Measure what an eraser removed, what it left, and what it cost."""
