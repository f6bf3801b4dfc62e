# The thesis, 7.4: log signatures of MFSC paths, of lead-lag paths and of sub-paths.
command: calibrate
model: mlp
group-by: speaker
set:
  layers: 512-256
  epochs: 500
  level: 2
  path: [mfcc, mfsc]
  lead_lag: [0, 1]
  subpaths: [1, 4]
