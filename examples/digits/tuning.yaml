# Chooses k by cross-validation within the training half. Only the winner meets the test half:
#
#   assay sweep tuning.yaml --over guess.k --maximize score.accuracy --report-on standard
database:
  view: bundled.py:digits
  id: name
  protocols:
    tuning:
      study: row % 2 == 0
      folds: {k: 5, of: study, stratify: label}
    standard:
      train: row % 2 == 0
      test: row % 2 == 1
protocol: tuning
toolchain: toolchain.yaml
blocks:
  gallery: {algorithm: knn.py:fit}
  nearest: {algorithm: knn.py:nearest}
  guess: {algorithm: knn.py:vote}
  score: {algorithm: assay:classification}
