# The thesis, 7.1.2 and Table 7.2: its full grid of 108 settings. This is work for a cluster.
command: calibrate
model: mlp
group-by: speaker
search: grid
set:
  layers: [64-32, 64-32-16, 64-32-16-8, 128-64, 128-64-32, 128-64-32-16,
           256-128, 256-128-64, 256-128-64-32, 512-256, 512-256-128, 512-256-128-64]
  l2: [0.0001, 0.001, 0.01]
  epochs: [100, 500, 1000]
