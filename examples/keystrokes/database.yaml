# Killourhy and Maxion, "Comparing Anomaly-Detection Algorithms for Keystroke Dynamics", DSN 2009.
table: ${ASSAY_PUBLIC_DATA}/cmu-keystroke/DSL-StrongPasswordData.csv
id: [subject, sessionIndex, rep]
columns:
  timings: {type: "float64[31]", from: "*", except: [subject, sessionIndex, rep]}
protocols:
  published:
    enrol: sessionIndex <= 4
    probe: sessionIndex >= 5 or (sessionIndex == 1 and rep <= 5)
    trials:
      pairs: [enrol by subject, probe]
      where: (enrol.subject == probe.subject) == (probe.sessionIndex >= 5)
    overlap: [enrol, probe]
