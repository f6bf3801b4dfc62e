# The thesis, 6.5 and 7.5. For another corpus than SweDia, pass your own --dialects.
command: spontaneous
model: gmm
group-by: speaker
dialects: [Jämtland, Sydfinland, Skåne]
set:
  components: 1024
