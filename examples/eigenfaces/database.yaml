# The AT&T (Olivetti Research Laboratory) faces; Samaria and Harter, 1994.
files: "${ASSAY_PUBLIC_DATA}/atnt-faces/s{subject}/{shot}.pgm"
protocols:
  verification:  # as published for bob.example.faceverify
    train: subject in [1, 2, 5, 6, 10, 11, 12, 14, 16, 17, 20, 21, 24, 26, 27, 29, 33, 34, 36, 39]
    enrol: >
      subject in [3, 4, 7, 8, 9, 13, 15, 18, 19, 22, 23, 25, 28, 30, 31, 32, 35, 37, 38, 40]
      and shot in [2, 4, 5, 7, 9]
    probe: >
      subject in [3, 4, 7, 8, 9, 13, 15, 18, 19, 22, 23, 25, 28, 30, 31, 32, 35, 37, 38, 40]
      and shot in [1, 3, 6, 8, 10]
    trials: {pairs: [enrol by subject, probe]}
  identification:
    train: shot <= 5
    probe: shot > 5
