"""Split the rows, fit an eraser and audit it.

The pages and the command line both run this code, so their numbers agree.
"""
