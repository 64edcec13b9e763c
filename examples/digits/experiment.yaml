# The 1,797 digits that scikit-learn ships, so there is nothing to fetch.
database:
  view: bundled.py:digits
  id: name
  protocols:
    standard:
      train: row % 2 == 0
      test: row % 2 == 1
toolchain: toolchain.yaml
blocks:
  gallery: {algorithm: knn.py:fit}
  nearest: {algorithm: knn.py:nearest}
  guess: {algorithm: knn.py:vote, params: {k: 3}}
  score: {algorithm: assay:classification}
