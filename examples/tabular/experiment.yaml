database:
  table: visits.csv  # made up by make_table.py
  id: visit
  columns:
    features: {type: record, from: "*", except: [visit, patient, outcome]}
  protocols:
    cv:
      folds: {k: 5, stratify: outcome, together: patient}
blocks:
  model: {algorithm: pipeline.py:fit, inputs: {x: train.features, y: train.outcome}}
  guess: {algorithm: pipeline.py:predict, inputs: {x: test.features}}
  score: {algorithm: assay:classification, inputs: {predicted: guess, truth: test.outcome}}
