"""Draw the pictures in docs/images, from the guides' own examples.

python -m docs.draw_pictures
"""

import contextlib
import runpy
import tempfile

import numpy as np
from PIL import Image, ImageDraw
from skimage.segmentation import mark_boundaries
from sklearn.datasets import load_sample_image

import csp_iu
from csp_iu.report.drawing import font, stacked, with_legend
from tests.docs.pages import DOCS, ROOT, blocks

PANEL = (240, 180)
GAP, LINE = 8, 22
KIDNEYS_SLICE = 25


def follow(guide):
    """Run a guide's first Python block, and save its knowledge bases."""
    namespace = {}
    blocks(DOCS / guide, "python")[0].run(namespace)
    for block in blocks(DOCS / guide, "yaml"):
        block.save_if_named()
    return namespace


def painted(values, colours):
    palette = np.zeros((256, 3), np.uint8)
    palette[list(colours)] = list(colours.values())
    return Image.fromarray(palette[values]).resize(PANEL, Image.Resampling.NEAREST)


def colours_of(kb):
    return {label.value: label.color for label in csp_iu.load_knowledge(kb).labels}


def titled(picture, *lines):
    title = Image.new("RGB", (picture.width, LINE * len(lines) + 4), "white")
    draw = ImageDraw.Draw(title)
    for number, line in enumerate(lines):
        draw.text((picture.width / 2, LINE * number + 4), line, "black", font(14), "ma")
    return stacked([title, picture])


def side_by_side(pictures):
    width = sum(each.width + GAP for each in pictures) + GAP
    canvas, left = Image.new("RGB", (width, pictures[0].height + GAP), "white"), GAP
    for picture in pictures:
        canvas.paste(picture, (left, 0))
        left += picture.width + GAP
    return canvas


def legend(picture, kb):
    labels = csp_iu.load_knowledge(kb).labels
    return with_legend(picture, [(label.color, label.name) for label in labels])


def street():
    follow("audit.md")
    before = np.array(Image.open("masks/07.png"))
    after = csp_iu.repair(before, "streets.yaml").label_map
    return [painted(each, colours_of("streets.yaml")) for each in (before, after)]


def land_cover():
    before = follow("maps.md")["cover"]
    after = csp_iu.repair("cover.tif", "cover.yaml").label_map
    return [painted(each, colours_of("cover.yaml")) for each in (before, after)]


def organs():
    before = follow("volumes.md")["labels"]
    after = csp_iu.repair("organs.nii.gz", "organs.yaml").label_map
    # A coronal slice, with the head at the top and the patient's right on the left.
    slices = [each[::-1, KIDNEYS_SLICE, ::-1].T for each in (before, after)]
    widened = [np.pad(each, ((0, 0), (7, 7))) for each in slices]
    return [painted(each, colours_of("organs.yaml")) for each in widened]


def facade():
    example = runpy.run_path(str(ROOT / "examples" / "facade_windows.py"))
    maps = (example["scores"].argmax(axis=2), example["result"].label_map)
    colours = {example["WINDOW"]: (50, 80, 120), example["WALL"]: (225, 205, 170)}
    widened = [np.pad(each, ((0, 0), (22, 22)), constant_values=example["WALL"]) for each in maps]
    return [painted(each, colours) for each in widened]


def harbour():
    picture = follow("labelling.md")["picture"]
    panels = [titled(picture.resize(PANEL), "the picture")]
    for title, kb in (("by looks alone", "looks.yaml"), ("with the rules", "harbour.yaml")):
        result = csp_iu.interpret(csp_iu.Scene.from_image(picture), kb)
        panels.append(titled(painted(result.label_map, colours_of(kb)), title))
    return legend(side_by_side(panels), "looks.yaml")


def demo():
    photo = load_sample_image("china.jpg")
    panels = []
    for title, kb, method in (
        ("a classifier alone", "outdoor", "plan"),
        ("with five statements about the scene", "lakeside", "optimal"),
    ):
        result = csp_iu.interpret(csp_iu.Scene.from_image(photo), kb, method=method)
        overlay = result.overlay().crop((0, 0, photo.shape[1], photo.shape[0]))
        panels.append(titled(overlay.resize((420, 280), Image.Resampling.LANCZOS), title))
    return legend(side_by_side(panels), "lakeside")


def regions():
    photo, panels = load_sample_image("china.jpg"), []
    for method in ("slic", "mean-shift"):
        kb = {"extend": "outdoor", "segmenter": {"method": method, "regions": 300}}
        problem = csp_iu.interpret(csp_iu.Scene.from_image(photo), kb).problem
        panels.append((method, 255 * mark_boundaries(photo, problem.graph.region_map)))
    building = problem.evidence.confidence[:, problem.kb.label_index("building")]
    panels.append(("the confidence in building", 255 * building[problem.graph.region_map]))
    pictures = [(title, Image.fromarray(np.uint8(each)).convert("RGB")) for title, each in panels]
    return side_by_side([titled(each.resize((330, 220)), title) for title, each in pictures])


def main():
    pairs = {
        "one kidney on each side, one liver": organs(),
        "no patch under 5 ha or 90 m wide": land_cover(),
        "windows are rectangles in line": facade(),
        "cars touch the road": street(),
    }
    columns = [
        stacked([titled(before, rule, "before"), titled(after, "after")])
        for rule, (before, after) in pairs.items()
    ]
    pictures = {"before-and-after.png": side_by_side(columns), "labelling.png": harbour()}
    volume, cover, _, mask = pairs.values()
    for name, (before, after), kb in (
        ("volumes.png", volume, "organs.yaml"),
        ("maps.png", cover, "cover.yaml"),
        ("audit.png", mask, "streets.yaml"),
    ):
        pictures[name] = legend(
            side_by_side([titled(before, "before"), titled(after, "after")]), kb
        )
    pictures |= {"demo.jpg": demo(), "regions.jpg": regions()}
    for name, picture in pictures.items():
        picture.save(DOCS / "images" / name, optimize=True, quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
