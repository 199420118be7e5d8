# Labels for the Indian Pines scene (Baumgardner, Biehl and Landgrebe, Purdue University; CC BY 3.0).
# benchmarks/accuracy.py learns from this.
format: 1
labels:
  alfalfa: 1
  corn_notill: 2
  corn_mintill: 3
  corn: 4
  grass_pasture: 5
  grass_trees: 6
  grass_mowed: 7
  hay: 8
  oats: 9
  soybean_notill: 10
  soybean_mintill: 11
  soybean_clean: 12
  wheat: 13
  woods: 14
  buildings: 15
  towers: 16
ignore: [0]
