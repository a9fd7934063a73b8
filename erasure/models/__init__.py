"""Erasers inside a transformer."""
