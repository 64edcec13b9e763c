database: database.yaml
protocol: verification
blocks:
  space: {algorithm: eigenfaces.py:fit, inputs: {images: train.file}, params: {components: 5}}
  face: {algorithm: eigenfaces.py:project, inputs: {image: file}}
  template: {algorithm: eigenfaces.py:enrol, by: enrol.subject, inputs: {faces: enrol.face}}
  score: {algorithm: eigenfaces.py:compare, over: trials, inputs: {face: probe.face}}
  errors: {algorithm: assay:verification, inputs: {reference: enrol.subject, probe: probe.subject}}
