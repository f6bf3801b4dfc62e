# The thesis, 7.1.1 and Table 7.2: every setting of Table 7.1 on every fold.
command: calibrate
model: gmm
group-by: speaker
search: grid
set:
  components: [64, 128, 256]
  cepstra: [8, 10, 12]
  delta_window: [1, 3, 5]
  delta_shift: [6, 10]
  delta_blocks: [1, 2, 3]
