"""Represent files of named arrays, and choose which array holds the vectors."""
