# For `check` and `repair` on a cloud mask. The rule `sun` must be set for each scene:
#
#   extend: cloud
#   rules:
#     - {name: sun, rule: shadow always within 1 km of cloud or edge towards 150 degrees}
#
# The bearing is the sun's azimuth. The distance is the highest cloud's height over the tangent of
# the sun's elevation: at 45 degrees, 1 to 2 km for low cumulus and 9 km for high cloud. Too short
# a distance erases true shadows. A long one clears nothing on a tile that is smaller than it, since
# any shadow's cloud may then lie outside.
format: 1
description: Clouds and their shadows in a satellite scene.
labels:
  clear: {color: "#6a994e"}
  cloud: {color: "#f8f9fa"}
  shadow: {color: "#343a40"}
rules:
  # The cloud that casts a shadow may lie outside the scene. Until set, the distance errs long.
  - {rule: shadow always within 9 km of cloud or edge towards 135 degrees, name: sun}
  # Roofs, sand and ponds are as bright or as dark, but small. Rivers are thin.
  - cloud with area < 0.5 ha becomes clear
  - shadow with area < 0.5 ha becomes clear
  - shadow with thickness < 120 m and elongation > 3 becomes clear
