database: database.yaml
protocol: identification
blocks:
  space: {algorithm: eigenfaces.py:fit, inputs: {images: train.file}, params: {components: 40}}
  face: {algorithm: eigenfaces.py:project, inputs: {image: file}}
  score: {algorithm: eigenfaces.py:search, inputs: {face: probe.face, gallery: train.face}}
  ranks: {algorithm: assay:identification, inputs: {reference: train.subject, probe: probe.subject}}
