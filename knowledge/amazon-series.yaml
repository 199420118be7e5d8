# For `check --series` and `repair --series` on annual maps. The values and colours are those of
# the MapBiomas project, for classes of the Amazon. The rules are our own.
format: 1
description: Annual land-cover maps with no flicker, no impossible change and no patch under 0.5 ha.
labels:
  forest: {value: 3, color: "#1f8d49"}
  savanna: {value: 4, color: "#7dc975"}
  mangrove: {value: 5, color: "#04381d"}
  floodable_forest: {value: 6, color: "#026975"}
  plantation: {value: 9, color: "#7a5900"}
  wetland: {value: 11, color: "#519799"}
  grassland: {value: 12, color: "#d6bc74"}
  pasture: {value: 15, color: "#edde8e"}
  mosaic: {value: 21, color: "#ffefc3"}
  urban: {value: 24, color: "#d4271e"}
  bare: {value: [23, 25, 29, 32], color: "#db4d4f"}
  mining: {value: 30, color: "#9c0027"}
  water: {value: [33, 31], color: "#2532e4"}
  temporary_crop: {value: [41, 20, 39, 40, 62], color: "#f54ca9"}
  perennial_crop: {value: [48, 35, 46, 47], color: "#e6ccff"}
ignore: [0, 27]  # 27 is "not observed"
outline_width: 0  # A cloud is no outline.
groups:
  wooded: [forest, floodable_forest, mangrove]
rules:
  - every object lasts >= 3 dates
  - urban never turns into wooded
  - water never turns into forest  # Trees take years to grow where a pond was.
  - every inner object has area >= 0.5 ha  # A cloud or the map's edge may hide the rest.
