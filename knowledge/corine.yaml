# A specification in the manner of CORINE Land Cover, for `check` and `repair`. The least area and
# width are CORINE's. The classes are those of GRASS GIS's North Carolina sample, and the priority
# table is our own: like goes to like.
format: 1
description: A land-cover map with no patch under 25 ha, and nothing narrower than 100 m.
labels:
  developed: {value: 1, color: "#e6004d"}
  agriculture: {value: 2, color: "#ffffa8"}
  herbaceous: {value: 3, color: "#ccf24d"}
  shrubland: {value: 4, color: "#a6e64d"}
  forest: {value: 5, color: "#267300"}
  water: {value: 6, color: "#00ccf2"}
  sediment: {value: 7, color: "#cccccc"}
ignore: [0]
rules:
  - every object has area >= 25 ha
  - every object is nowhere thinner than 100 m
repair:
  prices:
    - {from: shrubland, to: forest, price: 0.3}
    - {from: shrubland, to: herbaceous, price: 0.6}
    - {from: agriculture, to: herbaceous, price: 0.3}
    - {from: herbaceous, to: [agriculture, shrubland], price: 0.6}
    - {from: sediment, to: developed, price: 0.6}
    - {to: water, price: 3}
