# For `check` and `repair` on a cloud mask. The sun differs from scene to scene, so extend this file
# and give a rule of your own the name `sun`: its bearing is the sun's azimuth, and its distance is
# the highest cloud's height over the tangent of the sun's elevation.
format: 1
description: Clouds and their shadows in a satellite scene.
labels:
  clear: {color: "#6a994e"}
  cloud: {color: "#f8f9fa"}
  shadow: {color: "#343a40"}
rules:
  # The cloud that casts a shadow may lie outside the scene.
  - {rule: shadow always within 3 km of cloud or edge towards 135 degrees, name: sun}
  # Roofs, sand and ponds are as bright or as dark, but small. Rivers are thin.
  - cloud with area < 0.5 ha becomes clear
  - shadow with area < 0.5 ha becomes clear
  - shadow with thickness < 120 m and elongation > 3 becomes clear
