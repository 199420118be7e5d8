"""Mistakes that annotators and their tools make. Each takes a mask, its labels and a generator."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

LEAST_SHARE = 0.03  # A mistake changes at least this much of a mask.


def wrong_class(mask, labels, random):
    """One object gets another entry of the label menu."""
    piece = _any_object(mask, labels, random)
    return np.where(piece, random.choice(np.setdiff1d(labels, mask[piece][0])), mask)


def swapped_classes(mask, labels, random):
    """Two of the mask's labels change places."""
    one, other = random.choice(np.intersect1d(labels, mask), 2)
    return np.where(mask == one, other, np.where(mask == other, one, mask))


def ids_off_by_one(mask, labels, random):
    """It was exported with another numbering."""
    shifted = (mask + random.choice([1, len(labels) - 1])) % len(labels)
    return np.where(np.isin(mask, labels), shifted, mask)


def upside_down(mask, labels, random):
    """It was saved with its rows in reverse, or turned by a wrong EXIF tag."""
    return mask[::-1, :: random.choice([1, -1])]


def on_its_side(mask, labels, random):
    """Its rows and columns were mixed up, and it was then stretched to fit."""
    turned = Image.fromarray(np.rot90(mask, random.choice([1, 3])))
    return np.array(turned.resize(mask.shape[::-1], Image.Resampling.NEAREST))


def stray_polygon(mask, labels, random):
    """A polygon of any label is left over from another image."""
    height, width = mask.shape
    angles = np.sort(random.uniform(0, 2 * np.pi, 8))
    radii = random.uniform(0.1, 0.25, 8) * np.sqrt(mask.size)
    x, y = random.uniform(0.1, 0.9, 2) * (width, height)
    corners = np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])
    picture = Image.fromarray(mask)
    ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), int(random.choice(labels)))
    return np.array(picture)


def leaked_fill(mask, labels, random):
    """The paint bucket runs through a gap, and an object takes a neighbour's label."""
    piece = _any_object(mask, labels, random)
    beside = np.intersect1d(labels, mask[ndimage.binary_dilation(piece) & ~piece])
    return np.where(piece, random.choice(beside), mask) if len(beside) else mask


def interpolated(mask, labels, random):
    """It was resized as if it were a photo, so borders gain the labels in between."""
    is_labelled = np.isin(mask, labels)
    picture = Image.fromarray(np.where(is_labelled, mask, 0).astype(np.uint8))
    small = picture.resize((picture.width // 2, picture.height // 2), Image.Resampling.BILINEAR)
    return np.where(is_labelled, small.resize(picture.size, Image.Resampling.BILINEAR), mask)


def saved_as_jpeg(mask, labels, random):
    """Lossy compression leaves specks of other labels along its borders."""
    is_labelled, step, file = np.isin(mask, labels), 255 // len(labels), BytesIO()
    greys = np.where(is_labelled, mask * step, 0).astype(np.uint8)
    Image.fromarray(greys).save(file, "jpeg", quality=20)
    values = np.rint(np.array(Image.open(file)) / step).clip(0, len(labels) - 1)
    return np.where(is_labelled, values, mask)


MISTAKES = (
    wrong_class,
    swapped_classes,
    ids_off_by_one,
    upside_down,
    on_its_side,
    stray_polygon,
    leaked_fill,
    interpolated,
    saved_as_jpeg,
)


def spoiled(mask, mistake, labels, random, tries=20):
    """None if the mistake cannot change enough of this mask."""
    for _ in range(tries):
        result = mistake(mask, labels, random).astype(np.uint8)
        if (result != mask).mean() >= LEAST_SHARE:
            return result
    return None


def _any_object(mask, labels, random):
    """Each that is large enough is as likely as another."""
    pieces = []
    for label in labels:
        numbers, count = ndimage.label(mask == label)
        areas = np.bincount(numbers.ravel(), minlength=count + 1)[1:]
        pieces += [numbers == each + 1 for each in np.flatnonzero(areas >= LEAST_SHARE * mask.size)]
    return pieces[random.integers(len(pieces))]
