"""Writes visits.csv: made-up clinic visits, with numbers, text, a bool and gaps."""

import csv
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
with Path(__file__).with_name("visits.csv").open("w", newline="") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["visit", "patient", "age", "pressure", "site", "smoker", "outcome"])
    for patient in range(80):
        age, site = random.integers(20, 85), random.choice(["north", "south", "east"])
        smoker = random.random() < 0.3
        for visit in range(3):
            pressure = round(random.normal(110 + age / 3, 12), 1)
            risk = (age - 55) / 12 + (pressure - 128) / 10 + 1.5 * smoker + random.normal()
            measured = pressure if random.random() > 0.1 else ""
            outcome = "referred" if risk > 0.5 else "discharged"
            table.writerow([f"p{patient}v{visit}", patient, age, measured, site, smoker, outcome])
