"""Is a pane that reflects the sky a window, or is it sky?

The panes here have exactly the sky's colour, so the evidence calls them background. The rule
`background never inside wall` overturns it. Writes house.png and house-labelled.png.
"""

from PIL import Image, ImageDraw

import csp_iu

SKY = "#a8d4f5"
PLACES = {
    "sky": (20, 20),
    "roof": (160, 70),
    "wall": (160, 125),
    "left pane": (110, 140),
    "right pane": (210, 140),
    "door": (160, 180),
    "lawn": (160, 225),
}

picture = Image.new("RGB", (320, 240), SKY)
pen = ImageDraw.Draw(picture)
pen.rectangle((0, 205, 319, 239), "#5c9e46")
pen.rectangle((75, 100, 245, 204), "#ecd9a8")
pen.polygon([(60, 100), (130, 40), (190, 40), (260, 100)], "#b23a2a")
pen.rectangle((143, 150, 177, 204), "#6b4226")
for left in (93, 193):
    pen.rectangle((left, 122, left + 34, 158), SKY)
picture.save("house.png")

result = csp_iu.interpret(csp_iu.Scene.from_image("house.png"), "house")
result.overlay().save("house-labelled.png")

print(f"{result.status}\n{'':12}{'evidence':12}with rules")
for place, (x, y) in PLACES.items():
    row = result.table.iloc[result.problem.graph.region_map[y, x]]
    print(f"{place:12}{row['plan']:12}{row['label']}")
