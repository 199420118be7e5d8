"""Can rules tell a red car from a red roof, and a grey roof from a street?

By colour the car is a house and the flat roof a street. `house always inside other` and
`street always touches edge` overturn both. Writes street.png and street-labelled.png.
"""

from PIL import Image, ImageDraw

import csp_iu

ASPHALT, RED = "#77777c", "#b8432f"
PLACES = {
    "road": (10, 120),
    "garden": (10, 10),
    "red roof": (70, 50),
    "grey roof": (120, 190),
    "red car": (70, 110),
    "blue car": (230, 50),
}

picture = Image.new("RGB", (320, 240), "#7fb75e")
pen = ImageDraw.Draw(picture)
pen.rectangle((0, 100, 319, 140), ASPHALT)
pen.rectangle((215, 0, 255, 100), ASPHALT)
pen.rectangle((40, 30, 100, 75), RED)
pen.rectangle((90, 165, 155, 215), ASPHALT)
pen.rectangle((58, 105, 82, 116), RED)
pen.rectangle((224, 38, 235, 62), "#2a56c6")
picture.save("street.png")

result = csp_iu.interpret(csp_iu.Scene.from_image("street.png"), "street")
result.overlay().save("street-labelled.png")

print(f"{result.status}\n{'':12}{'evidence':12}with rules")
for place, (x, y) in PLACES.items():
    row = result.table.iloc[result.problem.graph.region_map[y, x]]
    print(f"{place:12}{row['plan']:12}{row['label']}")
