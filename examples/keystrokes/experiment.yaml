database: database.yaml
protocol: published
blocks:
  template: {algorithm: detectors.py:fit, by: enrol.subject, inputs: {x: enrol.timings}}
  distance: {algorithm: detectors.py:scaled_manhattan, over: trials, inputs: {x: probe.timings}}
  eer:
    algorithm: assay:verification
    by: enrol.subject
    inputs: {score: distance, reference: enrol.subject, probe: probe.subject}
    params: {distance: true}
