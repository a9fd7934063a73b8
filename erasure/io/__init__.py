"""Read files and demos, and write files.

This module imports nothing, so that `--help` starts quickly.
"""
