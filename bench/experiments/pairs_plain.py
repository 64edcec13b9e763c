"""Prints the EER of all pairs in people.npz, with NumPy and scikit-learn and no cache."""

import numpy as np
from sklearn.metrics import roc_curve

people = np.load("people.npz")
x, subject, enrolled = people["x"], people["subject"], people["enrolled"]
scores = x[~enrolled] @ x[enrolled].T
genuine = subject[~enrolled, None] == subject[enrolled]
far, accepted, _ = roc_curve(genuine.ravel(), scores.ravel())
print(np.interp(0, far - (1 - accepted), far))
