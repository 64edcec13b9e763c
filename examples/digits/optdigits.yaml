# Alpaydin and Kaynak's "Optical Recognition of Handwritten Digits", from the UCI repository.
database:
  table:
    train: ${ASSAY_PUBLIC_DATA}/optdigits/optdigits.tra
    test: ${ASSAY_PUBLIC_DATA}/optdigits/optdigits.tes
  header: false
  columns:
    pixels: {type: "float64[64]", from: c1..c64}
    label: {type: int64, from: c65}
toolchain: toolchain.yaml
blocks:
  gallery: {algorithm: knn.py:fit}
  nearest: {algorithm: knn.py:nearest}
  guess: {algorithm: knn.py:vote, params: {k: 1}}
  score: {algorithm: assay:classification}
