"""Faces as points in the space of their principal components."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import assay

Array = NDArray[np.float64]


@dataclass
class Space:
    mean: Array
    axes: Array


@assay.algorithm
def fit(images: assay.Many[assay.Image], *, components: int = 5) -> Space:
    pixels = np.asarray(images, np.float64).reshape(len(images), -1)
    mean = pixels.mean(0)
    return Space(mean, np.linalg.svd(pixels - mean, full_matrices=False).Vh[:components])


@assay.algorithm
def project(image: assay.Image, space: Space) -> Array:
    return np.asarray(space.axes @ (image.ravel() - space.mean))


@assay.algorithm
def enrol(faces: assay.Many[Array]) -> Array:
    return np.asarray(faces)


@assay.algorithm
def compare(template: Array, face: Array) -> float:
    return -float(np.linalg.norm(template - face, axis=1).sum())


@assay.algorithm
def search(face: Array, gallery: assay.Many[Array]) -> Array:
    return np.asarray(-np.linalg.norm(np.asarray(gallery) - face, axis=1))
