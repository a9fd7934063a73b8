"""Saved torch models name this module."""

from erasure.eraser.module import EraserModule as EraserModule
