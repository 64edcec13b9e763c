"""Six of Killourhy and Maxion's detectors. Each gives a distance from a subject's typing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import assay

Vector = NDArray[np.float64]


@dataclass
class Template:
    samples: Vector
    mean: Vector
    deviation: Vector
    absolute_deviation: Vector
    precision: Vector


@assay.algorithm
def fit(x: assay.Many[Vector]) -> Template:
    samples = np.asarray(x)
    mean = samples.mean(0)
    precision = np.linalg.pinv(np.cov(samples.T), 1.5e-8)
    return Template(samples, mean, samples.std(0, ddof=1), abs(samples - mean).mean(0), precision)


@assay.algorithm
def scaled_manhattan(template: Template, x: Vector) -> float:
    return float((abs(x - template.mean) / template.absolute_deviation).sum())


@assay.algorithm
def nearest_mahalanobis(template: Template, x: Vector) -> float:
    offsets = template.samples - x
    return float((offsets @ template.precision * offsets).sum(1).min())


@assay.algorithm
def outlier_count(template: Template, x: Vector) -> float:
    return float((abs(x - template.mean) / template.deviation > 1.96).sum())


@assay.algorithm
def mahalanobis(template: Template, x: Vector) -> float:
    return float((x - template.mean) @ template.precision @ (x - template.mean))


@assay.algorithm
def manhattan(template: Template, x: Vector) -> float:
    return float(abs(x - template.mean).sum())


@assay.algorithm
def euclidean(template: Template, x: Vector) -> float:
    return float(((x - template.mean) ** 2).sum())
