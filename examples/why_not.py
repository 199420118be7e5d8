"""Why is the red patch on the road a car, and not a house?

The evidence prefers a house. Forcing one shows what else would have to change, and pinning the
road as well leaves a conflict. Writes why-not.png.
"""

import numpy as np
from PIL import Image, ImageDraw

import csp_iu

PATCH, ROAD = (70, 110), (10, 120)

picture = Image.new("RGB", (320, 240), "#7fb75e")
pen = ImageDraw.Draw(picture)
pen.rectangle((0, 100, 319, 140), "#77777c")
pen.rectangle((215, 0, 255, 60), "#77777c")
pen.rectangle((58, 105, 82, 116), "#b8432f")
pen.rectangle((0, 190, 319, 210), "#77777c")
scene = csp_iu.Scene.from_image(np.asarray(picture))

found = csp_iu.explain(scene, "street", at=PATCH, why_not="house")
before, after = found.result.label_names, found.why_not.result.label_names
forced = found.why_not.alternative
print(f"It is a {before[found.region]}. A house would cost {forced.extra.least:,.0f} more:")
for region in forced.changed:
    print(f"  region {region}: {before[region]} to {after[region]}")

found = csp_iu.explain(scene, "street", at=PATCH, why_not="house", pins={ROAD: "street"})
print("With the road pinned, these cannot all hold:")
for member in found.why_not.alternative.conflict.members:
    print(f"  {member.origin.source.text}")
found.picture().save("why-not.png")
