"""Random scenes and sentences. Each sentence comes with its meaning under the naive judge."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tests import naive_judge as naive

LABELS = {0, 1, 2}
SETS = {"a1": {0}, "b1": {1}, "c1": {2}, "ab": {0, 1}, "b1 or c1": {1, 2}}
HEADER = f"""
labels: [a1, b1, c1]
groups: {{ab: [a1, b1], cab: [c1, a1, b1]}}
relations:
  beside: touches and a.area <= b.area
  overlooks: anywhere above and a.x < b.x
  nears: within 2 px of and a.area > b.area
  tops: centred above and a.area <= b.area
border_depth: {naive.BORDER_DEPTH}
"""
NAMED_RELATIONS = {
    "beside": ("touches", lambda picture: picture.area[:, None] <= picture.area),
    "overlooks": ("anywhere above", lambda picture: picture.x[:, None] < picture.x),
    "nears": ("within 2 px of", lambda picture: picture.area[:, None] > picture.area),
}
PATTERNS = {
    "a1* b1* c1*": "0*1*2*",
    "c1* ab+": "2*[01]+",
    ".* b1 .*": ".*1.*",
    "(a1 | c1)* (b1+ c1+)?": "[02]*(1+2+)?",
    "ab* (c1+ a1+)*": "[01]*(2+0+)*",
}

PAIR_FORMS = ["never", "only", "only if", "always", "matrix"]
FORMS = [
    *PAIR_FORMS,
    *(f"distant {form}" for form in PAIR_FORMS),
    *("never at edge", "only at edge", "always at edge", "always inside", "never inside"),
    *("contains", "count", "cover", "area", "border"),
]
FORMS_WITH_PATTERNS = [*FORMS, "pattern"]


class Wording(NamedTuple):
    """What sentences may say of a kind of scene. With a `spacing`, they measure in its units."""

    ndim: int = 2
    spacing: tuple[float, ...] | None = None
    length_unit: str = "m"
    size_units: tuple[str, ...] = ("m2", "ha")

    @property
    def edges(self):
        return ["edge", *(edge for edge, (axis, _) in naive.EDGES.items() if -axis <= self.ndim)]

    @property
    def ways(self):
        return [way for way, (axis, _) in naive.DIRECTIONS.items() if -axis <= self.ndim]

    def relations(self, distant):
        ways = self.ways
        if not distant:
            directed = [f"{how} {way}" for how in ("directly", "mostly") for way in ways]
            return ["touches", "beside", *directed]
        relations = ["within 2 px of", "overlooks", "nears", *(f"anywhere {way}" for way in ways)]
        if self.spacing:  # Each of these lies just on the distance between some two cells.
            steps = np.array(self.spacing) / naive.IN_METRES[self.length_unit]
            reaches = np.outer([1, 2, 3], steps).ravel()
            relations += [f"within {reach:g} {self.length_unit} of" for reach in reaches]
        return relations


IN_PIXELS = Wording()


class Sentence(NamedTuple):
    text: str  # of a matrix, the keys of its entry
    offences: Callable  # of a picture and its labellings
    speaks_of_regions: bool = False  # whether cutting an object in two can change the verdict
    is_slow: bool = False  # whether the product may have to rule out objects shape by shape

    def holds(self, picture, labels):
        return not self.offences(picture, np.array([labels])).broken[0]


class Knowledge(NamedTuple):
    text: str
    weighted: list[tuple[float | None, Sentence]]  # A hard rule has no weight.

    @property
    def speaks_of_regions(self):
        return any(sentence.speaks_of_regions for _, sentence in self.weighted)

    @property
    def is_slow(self):
        return any(sentence.is_slow for _, sentence in self.weighted)

    def costs(self, picture, labellings):
        """What the rules charge each labelling: infinity if it breaks a hard one."""
        total = np.zeros(len(labellings))
        for weight, sentence in self.weighted:
            offences = sentence.offences(picture, labellings)
            total += weight * offences.size if weight else np.where(offences.broken, np.inf, 0)
        return total


def random_regions(rng, most=6, least=1, ndim=2):
    """A small map of regions numbered in raster order, with -1 for ignored pixels."""
    while True:
        shape = rng.integers(1, 6, ndim)
        ids = rng.integers(0, 3, shape) * (rng.random(shape) < rng.uniform(0.2, 1))
        if shape.min() > 2 and rng.random() < 0.5:  # A shell, so that some regions are inner.
            ids = np.pad(ids[(slice(1, -1),) * ndim] + 3, 1)
            ids[-1] = rng.integers(2)
        ignored = rng.random(shape) < rng.choice([0, 0.1])
        regions = connected_regions(np.where(ignored, -1, ids), 4)
        if least <= regions.max() + 1 <= most:
            return regions


def with_outlines(rng, regions):
    """Regions with ignored cells strewn over them, and with some borders drawn as ignored lines."""
    for axis in rng.integers(regions.ndim, size=rng.integers(3)):
        regions = np.insert(regions, rng.integers(regions.shape[axis]) + 1, -1, axis)
    if rng.random() < 0.3:  # A ring round the middle.
        regions = np.pad(np.pad(regions[(slice(2),) * regions.ndim] + 1, 1, constant_values=-1), 1)
        regions[-1] = rng.integers(2)
    is_strewn = rng.random(regions.shape) < rng.choice([0, 0.1, 0.25])
    return connected_regions(np.where(is_strewn, -1, regions), 4)


def joined_at_random(rng, regions):
    """Fewer regions, some in several pieces, still numbered in raster order."""
    count = regions.max() + 1
    keys = rng.integers(count, size=count)
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.unique(first[place], return_inverse=True)[1]
    return np.append(numbers, -1)[regions]


def enclosed_cells(rng, ndim=2):
    """A few cells, each a region, in a shell: inner objects may then have several regions."""
    shape = rng.permutation([3, *rng.integers(1, 3, ndim - 1)])
    return np.pad(1 + np.arange(shape.prod()).reshape(shape), 1)


def connected_regions(mask, connectivity):
    """A region for each connected patch of one value that is not negative, in raster order."""
    reach = ndimage.generate_binary_structure(mask.ndim, 1 if connectivity == 4 else mask.ndim)
    pieces = np.zeros(mask.shape, int)
    for value in np.unique(mask[mask >= 0]):
        found, _ = ndimage.label(mask == value, reach)
        pieces[found > 0] = found[found > 0] + pieces.max()
    order = list(dict.fromkeys(pieces[pieces > 0].tolist()))
    numbers = np.full(len(order) + 1, -1)
    numbers[order] = range(len(order))
    return numbers[pieces]


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def relation_in(picture, words):
    if words in NAMED_RELATIONS:
        base, condition = NAMED_RELATIONS[words]
        return picture.relation(base).where(condition(picture))
    return picture.relation(words)


def is_of_regions(relation):
    return relation in NAMED_RELATIONS or relation.startswith("mostly")


def _ban(text, relation, severities, subjects, unless_larger=False):
    def offences(picture, labels):
        related = relation_in(picture, relation)
        if unless_larger:
            related = related.where(picture.area[:, None] <= picture.area)
        return naive.banned_pairs(picture, labels, related, severities, subjects)

    bans_itself = relation.startswith(("within", "anywhere")) and severities.diagonal().any()
    return Sentence(text, offences, is_of_regions(relation) or unless_larger or bans_itself)


def _random_ban(rng, form, relations):
    relation, a, b = pick(rng, relations), pick(rng, SETS), pick(rng, SETS)
    banned = LABELS - SETS[a] - SETS[b] if form == "only" else SETS[b]
    severities = np.array([[i in SETS[a] and j in banned for j in LABELS] for i in LABELS], float)
    if form == "only if":
        text = f"{a} {relation} {b} only if a.area > b.area"
        return _ban(text, relation, severities, [SETS[a]], unless_larger=True)
    return _ban(f"{a} {form} {relation} {b}", relation, severities, [SETS[a]])


def random_matrix(rng, distant, hard, wording=IN_PIXELS):
    relation = pick(rng, wording.relations(distant))
    entries = rng.choice([-1, 0, 0.5, 1, 1], (2, 2))
    severities = np.zeros((3, 3))
    severities[np.ix_([2, 0], [2, 0])] = entries == -1 if hard else (1 - entries) / 2
    text = f"relation: {relation}, labels: [c1, a1], matrix: {entries.tolist()}"
    return _ban(text, relation, severities, [{0}, {2}])


def _random_every(rng, a):
    """The start of a sentence on every object, and the judge's arguments for it."""
    choices = [(a, [SETS[a]]), ("object", [{0}, {1}, {2}]), ("object except b1", [{0}, {2}])]
    text, subjects = pick(rng, choices)
    inner = rng.random() < 0.3
    return f"every {'inner ' * inner}{text}", {"subjects": subjects, "inner": inner}


def random_bound(rng, units, wording):
    sign, unit = pick(rng, [">=", "<="]), pick(rng, units)
    if unit == "%":
        value = pick(rng, [0, 10, 25, 40, 50, 75, 100])
    elif unit == "px":
        value = int(rng.integers(0, 9))
    else:  # A whole number of cells, or half way between two.
        size = rng.integers(0, 18) / 2 * np.prod(wording.spacing)
        # No decimal gives whole cells in acres, so those keep well clear of a tie.
        value = round(size / naive.IN_METRES[unit], 2 if unit == "acre" else naive.DIGITS)
    text = f"{value}" if unit == "px" else f"{value}%" if unit == "%" else f"{value} {unit}"
    return f"{sign} {text}", naive.Bound(sign, value, unit)


def random_tally(rng):
    """Its words, the least, and the most or None."""
    number, how = int(rng.integers(0, 4)), pick(rng, ["at least", "at most", "exactly"])
    least = 0 if how == "at most" else number
    return f"{how} {number}", least, None if how == "at least" else number


def random_sentence(rng, form, wording=IN_PIXELS):
    a, b, edge = pick(rng, SETS), pick(rng, SETS), pick(rng, wording.edges)
    subject, target = SETS[a], SETS[b]
    relations = wording.relations(distant=form.startswith("distant"))
    size_units = [*wording.size_units, "%"] if wording.spacing else ["px", "%"]
    overlap = bool(subject & target)

    def sentence(text, meaning, is_slow=False, **arguments):
        return Sentence(text, partial(meaning, **arguments), is_slow=is_slow)

    match form.removeprefix("distant "):
        case "never" | "only" | "only if" as ban:
            return _random_ban(rng, ban, relations)
        case "always":
            relation = pick(rng, relations)

            def offences(picture, labels):
                return naive.always(
                    picture, labels, subject, relation_in(picture, relation), target
                )

            text, is_slow = f"{a} always {relation} {b}", overlap and form.startswith("distant")
            return Sentence(text, offences, is_of_regions(relation), is_slow)
        case "never at edge":
            text = f"{a} never touches {edge}"
            return sentence(text, naive.never_at_edge, subject=subject, edge=edge)
        case "only at edge":
            text = f"only {a} touches {edge}"
            return sentence(text, naive.never_at_edge, subject=LABELS - subject, edge=edge)
        case "always at edge":
            text = f"{a} always touches {edge}"
            return sentence(text, naive.always_at_edge, subject=subject, edge=edge)
        case "always inside":
            text = f"{a} always inside {b}"
            return sentence(text, naive.always_inside, subject=subject, target=target)
        case "never inside":
            text = f"{a} never inside {b}"
            return sentence(text, naive.never_inside, subject=subject, target=target)
        case "contains":
            text = f"{a} always contains {b}"
            return sentence(text, naive.contains, is_slow=overlap, subject=subject, target=target)
        case "count":
            tally, least, most = random_tally(rng)
            return sentence(f"{tally} {a}", naive.count, subject=subject, least=least, most=most)
        case "cover":
            limit, bound = random_bound(rng, size_units, wording)
            return sentence(f"{a} covers {limit}", naive.cover, subject=subject, bound=bound)
        case "area":
            every, judged = _random_every(rng, a)
            limit, bound = random_bound(rng, size_units, wording)
            return sentence(f"{every} has area {limit}", naive.area, bound=bound, **judged)
        case "border":
            every, judged = _random_every(rng, a)
            limit, bound = random_bound(rng, ["%"], wording)
            text = f"{every} has border with {b} {limit}"
            return sentence(
                text, naive.border_share, is_slow=True, target=target, bound=bound, **judged
            )
        case "pattern":
            line, pattern = pick(rng, naive.LINES), pick(rng, PATTERNS)
            text = f"every {line} matches {pattern}"
            return sentence(text, naive.matches, line=line, pattern=PATTERNS[pattern])
    raise ValueError(form)


def random_knowledge(rng, forms, soft_share, connectivity, wording=IN_PIXELS):
    """A knowledge base with a rule of each of these forms, or of functions that give one."""
    sections, weighted = {"rules": [], "compatibility": []}, []
    for form in forms:
        weight = float(pick(rng, [0.3, 1, 2.5])) if rng.random() < soft_share else None
        if not callable(form) and form.endswith("matrix"):
            sentence = random_matrix(rng, form.startswith("distant"), not weight, wording)
            section, entry = "compatibility", sentence.text
        else:
            sentence = form(rng, wording) if callable(form) else random_sentence(rng, form, wording)
            section, entry = "rules", f"rule: '{sentence.text}'"
        sections[section].append(f"{{{entry}, weight: {weight}}}" if weight else f"{{{entry}}}")
        weighted.append((weight, sentence))
    lists = "".join(f"{name}: [{', '.join(entries)}]\n" for name, entries in sections.items())
    return Knowledge(f"{HEADER}connectivity: {connectivity}\n{lists}", weighted)
