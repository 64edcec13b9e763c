"""Draws photographs of a made-up herd, in which each animal has its own spots."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

NAMES = ["Amara", "Biko", "Chege", "Dalia", "Enzi", "Femi", "Gathoni", "Hodari"]
HEIGHT, WIDTH = 200, 440


@dataclass
class Sighting:
    id: str
    image: str
    animal: str
    box: tuple[int, int, int, int]  # left, top, width, height
    outline: NDArray[np.bool_]  # within the box: what a person would paint


def draw_animal(name: str, width: int, height: int, rng: np.random.Generator):
    """Give an animal's colours and outline, a little turned and in another light each time."""
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    turn = rng.uniform(-0.1, 0.1)
    x, y = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    coat = np.ones((height, width))
    for left, top, size in np.random.default_rng(list(name.encode())).random((60, 3)):
        distance = np.hypot(x - (2 * left - 1), 0.75 * (y - (2 * top - 1)))
        coat[distance < 0.03 + 0.05 * size] = 0.25
    colours = coat[..., None] * [225, 180, 105] * rng.uniform(0.75, 1.1)
    return colours, np.hypot(x, y) < 0.9


def photograph(folder: Path, shots: int = 3) -> list[Sighting]:
    """Write pictures of two animals each, until every animal has been seen `shots` times."""
    folder.mkdir(exist_ok=True)
    rng, sightings = np.random.default_rng(1), []
    for shot in range(shots):
        for pair in rng.permutation(NAMES).reshape(-1, 2).tolist():
            image = f"photo{len(sightings) // 2:02}"
            grass = ndimage.gaussian_filter(rng.normal(size=(HEIGHT, WIDTH)), 2.5)
            pixels = (1 + 2 * grass)[..., None] * [95, 125, 70]
            for place, name in enumerate(pair):
                width = int(rng.integers(150, 190))
                height = width * 3 // 4
                left, top = 220 * place + int(rng.integers(10, 25)), int(rng.integers(10, 45))
                colours, outline = draw_animal(name, width, height, rng)
                pixels[top : top + height, left : left + width][outline] = colours[outline]
                box = left, top, width, height
                sightings.append(Sighting(f"{name.lower()}{shot}", image, name, box, outline))
            pixels += rng.normal(0, 6, pixels.shape)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{image}.png")
    return sightings
