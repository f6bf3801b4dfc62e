# Chitturi and Hansen (2007), Tables 2 to 8:
#   farm fuse --job jobs/multistream.yaml --corpus MANIFEST
command: fuse
group-by: speaker
search: grid
lengths: [3, 10, 30]
set:
  stream: [mfcc, lsp, formants, mepz]
  components: 600
  routing: gender
  share: [0.5, 0.75, 0.9]
  margin: [-1, 0, 1]
