"""Pickled image data sets name this module."""

from erasure.dataset.pictures import Canvas as Canvas
from erasure.dataset.pictures import Pictures as Pictures
