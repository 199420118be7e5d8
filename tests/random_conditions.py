"""Random conditions on an object, each with its meaning for a picture and the object's pixels."""

import operator

import numpy as np

from tests import naive_judge as naive
from tests import naive_measures as measures
from tests.random_rules import pick

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# What `add_measures` is given. The image's last band is `heat`.
PYTHON_MEASURES = {
    "fullness": lambda mask: mask.mean(),
    "peak": lambda mask, image: image[mask][:, -1].max(),
}


def _share(measure, axis):
    return lambda picture, mask: measure(mask, axis) / mask.shape[axis]


def _elongation(picture, mask):
    longest, second, *_ = measures.box(mask, picture.spacing)
    return longest / second


def _rectangularity(picture, mask):
    share = mask.sum() * picture.spacing.prod() / np.prod(measures.box(mask, picture.spacing))
    return measures.forgiving(share, mask, picture.regions < 0)


def _solidity(picture, mask):
    return measures.forgiving(measures.solidity(mask), mask, picture.regions < 0)


def _box_area(mask, axes):
    return np.prod([measures.extent(mask, axis) for axis in axes])


_y = _share(measures.centre, -2)
_SHARES = ["0.25", "0.4", "0.5", "50%", "60%", "1"]
_FRACTIONS = ["0.6", "0.75", "80%", "1"]
# Each name, its value, and limits that some objects meet exactly.
_ANYWHERE = {
    "x": (_share(measures.centre, -1), _SHARES),
    "y": (_y, _SHARES),
    "top": (_share(measures.first, -2), _SHARES),
    "width": (_share(measures.extent, -1), _SHARES),
    "height": (_share(measures.extent, -2), _SHARES),
    "thickness": (lambda _, mask: measures.thickness(mask), ["1", "1.2", "2 px", "2"]),
    "perimeter": (lambda _, mask: measures.perimeter(mask), ["6", "10", "14"]),
    "heat": (lambda picture, mask: picture.heat[mask].mean(), ["1", "2", "2.5"]),
    "deviation(heat)": (lambda picture, mask: picture.heat[mask].std(), ["0", "0.5", "1.2"]),
    "glow": (lambda picture, mask: picture.heat[mask].mean() - _y(picture, mask), ["1", "1.5"]),
    "fill": (lambda _, mask: mask.sum() / _box_area(mask, (-2, -1)), ["0.7", "1"]),
    "fullness": (lambda _, mask: mask.sum() / _box_area(mask, range(mask.ndim)), ["0.75", "1"]),
    "peak": (lambda picture, mask: picture.heat[mask].max(), ["2", "4"]),
    "length": (lambda _, mask: measures.box(mask)[0], ["2", "3 px", "3.5"]),
    "elongation": (_elongation, ["1", "1.5", "2", "3"]),
    "rectangularity": (_rectangularity, _FRACTIONS),
    "solidity": (_solidity, _FRACTIONS),
    "holes": (lambda picture, mask: measures.holes(mask, picture.regions < 0), ["0", "1"]),
}
_IN_A_PLANE = {
    "compactness": (lambda _, m: 4 * np.pi * m.sum() / measures.perimeter(m) ** 2, ["0.5", "70%"]),
}
_IN_A_VOLUME = {
    "z": (_share(measures.centre, -3), _SHARES),
    "front": (_share(measures.first, -3), _SHARES),
    "depth": (_share(measures.extent, -3), _SHARES),
}
# Functions of the pixels and of a cell's size.
_LENGTHS = {
    "width": lambda mask, spacing: measures.extent(mask, -1) * spacing[-1],
    "height": lambda mask, spacing: measures.extent(mask, -2) * spacing[-2],
    "y": lambda mask, spacing: measures.centre(mask, -2) * spacing[-2],
    "thickness": measures.thickness,
    "length": lambda mask, spacing: measures.box(mask, spacing)[0],
}
_PLANAR_LENGTHS = {"perimeter": measures.perimeter}
_DEPTHS = {"depth": lambda mask, spacing: measures.extent(mask, -3) * spacing[-3]}


def random_length(rng, wording, cells):
    """A length of about so many cells: its number, and its unit."""
    if not wording.spacing or rng.random() < 0.3:
        return cells, "px"
    metres = cells * pick(rng, wording.spacing)
    return float(f"{metres / naive.IN_METRES[wording.length_unit]:g}"), wording.length_unit


def _plain(rng, wording):
    named = _ANYWHERE | (_IN_A_PLANE if wording.ndim == 2 else _IN_A_VOLUME)
    value, limits = named[name := pick(rng, named)]
    chosen = rng.choice(limits, 2).tolist()
    numbers = [float(each.strip("% px")) / (100 if "%" in each else 1) for each in chosen]
    return name, value, list(zip(numbers, chosen, strict=True))


def _length(rng, wording):
    named = _LENGTHS | (_PLANAR_LENGTHS if wording.ndim == 2 else _DEPTHS)
    name = pick(rng, named)
    cells = pick(rng, [1, 1.5, 2, 3]) * (4 if name == "perimeter" else 1)
    limit, unit = random_length(rng, wording, cells)

    def value(picture, mask):
        if unit == "px":
            return named[name](mask, np.ones(mask.ndim))
        return named[name](mask, picture.spacing) / naive.IN_METRES[unit]

    return name, value, [(each, f"{each:g} {unit}") for each in (limit, 2 * limit)]


def _area(rng, wording):
    unit = pick(rng, ["", "", "%", *wording.size_units[:1] * bool(wording.spacing)])
    limits = np.sort(rng.integers(1, 8, 2))

    def value(picture, mask):
        if unit == "%":
            return 100 * mask.sum() / picture.area.sum()
        return mask.sum() * (picture.spacing.prod() / naive.IN_METRES[unit] if unit else 1)

    if unit:
        limits = limits * (10 if unit == "%" else np.prod(wording.spacing) / naive.IN_METRES[unit])
    texts = [f"{each:.12f}".rstrip("0").rstrip(".") for each in limits]
    return pick(rng, ["area", "volume"]), value, [(float(each), f"{each} {unit}") for each in texts]


def _compared(sign, one, other):
    return SIGNS[sign](round(one - other, naive.DIGITS), 0)


def _bounded(rng, wording):
    name, value, limits = pick(rng, [_plain, _plain, _length, _area, _area])(rng, wording)
    units = {text.lstrip("0123456789.") for _, text in limits}
    if rng.random() < 0.2 and len(units) == 1:
        (low, low_text), (high, high_text) = sorted(limits)
        return (
            f"{name} between {low_text} and {high_text}",
            lambda *shape: (
                _compared(">=", value(*shape), low) and _compared("<=", value(*shape), high)
            ),
        )
    sign, (limit, text) = pick(rng, SIGNS), limits[0]
    return f"{name} {sign} {text}", lambda *shape: _compared(sign, value(*shape), limit)


def _of_two_measures(rng):
    sign, factor = pick(rng, SIGNS), pick(rng, [0.5, 1, 1, 2])

    def upright(picture, mask):
        height, width = (_LENGTHS[name](mask, picture.spacing) for name in ("height", "width"))
        return _compared(sign, height, factor * width)

    def full(picture, mask):
        return _compared(sign, mask.sum(), 0.75 * _box_area(mask, (-2, -1)))

    if rng.random() < 0.7:
        return f"height {sign} {factor} * width", upright
    return f"area {sign} 0.75 * width * height", full


def random_condition(rng, wording):
    """Its words, and whether an object meets it."""
    match pick(rng, ["bound"] * 6 + ["two", "and", "or"]):
        case "bound":
            return _bounded(rng, wording)
        case "two":
            return _of_two_measures(rng)
        case word:
            (one, first), (other, second) = _bounded(rng, wording), _bounded(rng, wording)
            join = all if word == "and" else any
            return f"{one} {word} {other}", lambda *shape: join([first(*shape), second(*shape)])
