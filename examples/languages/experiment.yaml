database:
  table: sentences.csv
  id: id
  protocols:
    standard:
      train: split == "train"
      test: split == "test"
blocks:
  lower: {algorithm: ./commands.yaml:lower}
  letters: {algorithm: letters.py:frequencies, inputs: {text: lower}}
  axes: {algorithm: ./reduce.R:principal_axes, inputs: {x: train.letters}}
  point: {algorithm: ./reduce.R:project, inputs: {x: letters}}
  centres: {algorithm: ./nearest.go:Centres, inputs: {x: train.point, label: train.language}}
  guess: {algorithm: ./nearest.go:Nearest, inputs: {x: test.point}}
  score: {algorithm: assay:classification, inputs: {predicted: guess, truth: test.language}}
