# The thesis, 7.4: sliding log signatures in place of shifted deltas.
command: calibrate
model: gmm
group-by: speaker
set:
  components: 64
  cepstra: 10
  delta_window: 3
  delta_shift: 6
  delta_blocks: 2
  context: [deltas, signatures]
