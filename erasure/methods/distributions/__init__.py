"""Shared code for the methods that match the classes' distributions, and not only their means."""
