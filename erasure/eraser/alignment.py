"""Align images with the rest of their set, by shifting, rotating and scaling each one.

Images are arrays of shape (images, channels, height, width). A point is the complex number x + iy,
measured from the centre in units of the image's side, with y pointing down. A pose (a, b) means
that the point z of the set's common frame lies at a * z + b in that image.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from erasure.utils.arrays import Array

_GRID = 32  # poses are estimated on images of about this side
_SMOOTHINGS = (1.6, 0.7)  # in pixels of that grid: first roughly, and then finely
_ROUNDS, _STEPS = 3, 2
_LONGEST_STEP = 0.05
_CENTRE_WIDTH = 0.3
_MOST_SCALING, _MOST_ROTATION, _MOST_SHIFT = 1.35, np.radians(30), 0.2


@cache
def _points(height: int, width: int) -> Array:
    """Return the position of every pixel as a complex number."""
    down, across = np.indices((height, width))
    points = (across - (width - 1) / 2) + 1j * (down - (height - 1) / 2)
    return np.asarray(points / np.sqrt(height * width))


def _pixel_places(poses: Array, height: int, width: int) -> tuple[Array, Array]:
    """Return the row and the column to which each pose maps every pixel."""
    places = (poses[:, 0, None, None] * _points(height, width) + poses[:, 1, None, None]) * np.sqrt(
        height * width
    )
    return places.imag + (height - 1) / 2, places.real + (width - 1) / 2


def warped(image: Array, pose: Array) -> Array:
    """Warp one image's channels into the set's common frame."""
    down, across = _pixel_places(pose[None], *image.shape[1:])
    return np.array(
        [ndimage.map_coordinates(plane, [down[0], across[0]], mode="nearest") for plane in image]
    )


def inverse(pose: Array) -> Array:
    """Return the pose that undoes `pose`."""
    return np.array([1, -pose[1]]) / pose[0]


def is_plausible(poses: Array) -> Array:
    """Return a mask of the poses that a loosely cropped image could have.

    Any other pose means that the alignment failed.
    """
    scales, shifts = poses.T
    is_near = (np.abs(np.angle(scales)) <= _MOST_ROTATION) & (np.abs(shifts) <= _MOST_SHIFT)
    return np.asarray(is_near & (np.abs(np.log(np.abs(scales))) <= np.log(_MOST_SCALING)))


def _sampled(maps: Array, poses: Array) -> Array:
    """Warp many small maps at once, with bilinear interpolation."""
    count, height, width = maps.shape
    down, across = _pixel_places(poses, height, width)
    down, across = down.clip(0, height - 1.001), across.clip(0, width - 1.001)
    top, left = down.astype(int), across.astype(int)
    lower, right = (down - top).astype(np.float32), (across - left).astype(np.float32)
    corner = (np.arange(count)[:, None, None] * height + top) * width + left
    values = maps.ravel()
    upper_row = values[corner] + right * (values[corner + 1] - values[corner])
    lower_row = values[corner + width] + right * (
        values[corner + width + 1] - values[corner + width]
    )
    return np.asarray(upper_row + lower * (lower_row - upper_row))


def _contrast_maps(images: Array) -> list[Array]:
    """Return small maps of local contrast, one for each level of smoothing.

    Skin tone and lighting do not affect these maps.
    """
    grey, shrink = images.mean(axis=1), min(1, _GRID / np.sqrt(np.prod(images.shape[2:])))
    grey = ndimage.gaussian_filter(grey, (0, 0.4 / shrink, 0.4 / shrink))
    small = ndimage.zoom(grey, (1, shrink, shrink), order=1, mode="nearest", grid_mode=True)
    detail = small - ndimage.gaussian_filter(small, (0, 3, 3))
    contrast = detail / np.sqrt(ndimage.gaussian_filter(detail**2, (0, 4, 4)) + 1e-4)
    return [ndimage.gaussian_filter(contrast, (0, size, size)) for size in _SMOOTHINGS]


def _template(maps: Array, poses: Array) -> Array:
    """Return the mean of the aligned maps, and a weight for each of its pixels.

    The weights favour the middle, since the edges hold hair and background. They also favour places
    where the images agree, or an attribute such as a hat would pull its class out of line.
    """
    aligned = _sampled(maps, poses)
    variance = ndimage.gaussian_filter(ndimage.maximum_filter(aligned.var(axis=0), 3), 1)
    middle = np.exp(-np.square(np.abs(_points(*variance.shape)) / _CENTRE_WIDTH) / 2)
    return np.array(
        [aligned.mean(axis=0), middle / np.maximum(variance / (np.median(variance) or 1), 1)]
    )


def _improved(maps: Array, poses: Array, weighted_template: Array) -> Array:
    """Take Gauss-Newton steps towards the template, as in inverse compositional alignment."""
    template = weighted_template[0]
    points, weights = _points(*template.shape).ravel(), weighted_template[1].ravel()
    down, across = np.gradient(template)
    slope = (across - 1j * down).ravel() * np.sqrt(template.size)
    movements = [(slope * change).real for change in (points, 1j * points, 1, 1j)]
    basis = np.column_stack([template.ravel(), *movements, np.ones(len(points))])
    solver = np.linalg.pinv(basis * weights[:, None]) * weights
    for _ in range(_STEPS):
        fitted = _sampled(maps, poses).reshape(len(maps), -1) @ solver.T
        step = (fitted[:, 1:5] / fitted[:, :1].clip(0.5)).clip(-_LONGEST_STEP, _LONGEST_STEP)
        scale = poses[:, 0] / (1 + step[:, 0] + 1j * step[:, 1])
        poses = np.column_stack([scale, poses[:, 1] - scale * (step[:, 2] + 1j * step[:, 3])])
    return poses


def _identity_poses(count: int) -> Array:
    return np.tile([1 + 0j, 0j], (count, 1))


@dataclass(frozen=True, eq=False)
class Aligner:
    """An estimator of each image's pose, relative to a set of images.

    `templates` holds the set's mean contrast map and its weights, for each level of smoothing.
    """

    templates: tuple[Array, ...]

    @classmethod
    def of(cls, images: Array) -> "Aligner":
        """Fit the templates by repeatedly aligning the images to their mean."""
        poses, all_maps = _identity_poses(len(images)), _contrast_maps(images)
        for maps in all_maps:
            for _ in range(2 * _ROUNDS):
                poses = _improved(maps, poses, _template(maps, poses))
                # The typical image stays where it is, or the whole set would drift.
                scale, shift = np.median(poses.real, axis=0) + 1j * np.median(poses.imag, axis=0)
                poses[:, 0] /= scale
                poses[:, 1] -= poses[:, 0] * shift
        return cls(tuple(_template(maps, poses) for maps in all_maps))

    def poses(self, images: Array) -> Array:
        """Estimate the pose of each image."""
        poses = _identity_poses(len(images))
        for maps, template in zip(_contrast_maps(images), self.templates, strict=True):
            for _ in range(_ROUNDS):
                poses = _improved(maps, poses, template)
        return poses
