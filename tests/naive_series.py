"""Rules on a series, judged pixel by pixel from their sentences, and random ones to judge."""

import re
from itertools import groupby, pairwise, product

import numpy as np
from scipy import ndimage

NAMES = "abc"
GROUPS = {"ab": ["a", "b"]}


def members(word):
    return {NAMES.index(letter) for letter in word}


def seen(history):
    return [(date, label) for date, label in enumerate(history) if label >= 0]


def stays(history, key=lambda label: label):
    return [(kind, list(run)) for kind, run in groupby(seen(history), lambda each: key(each[1]))]


def offences_in(history, sentence):
    """For each offence of one pixel, the dates of the changes that have a part in it."""
    words = sentence.split()
    if "turns" in words:
        subject, target = members(words[0]), members(words[-1])
        banned = target if words[1] == "never" else {0, 1, 2} - target - subject
        steps = pairwise(seen(history))
        return [[date] for (_, a), (date, b) in steps if a != b and a in subject and b in banned]
    if "lasts" in words:
        subjects = [{0}, {1}, {2}] if words[1] == "object" else [members(words[1])]
        found, least = [], words[3] == ">="
        for subject in subjects:
            runs = stays(history, subject.__contains__)
            for at, (is_subject, run) in enumerate(runs):
                is_short = len(run) < int(words[4]) and 0 < at < len(runs) - 1
                if is_subject and (is_short if least else len(run) > int(words[4])):
                    found.append([each[0][0] for _, each in runs[at : at + 2]])
        return found
    runs = stays(history)
    # A run of one label may serve several items, so each is tried at several lengths.
    texts = (
        "".join(NAMES[label] * length for (label, _), length in zip(runs, lengths, strict=True))
        for lengths in product((1, 2), repeat=len(runs))
    )
    pattern = "".join(words[3:])
    matches = not runs or any(re.fullmatch(pattern, text) for text in texts)
    return [] if matches else [[run[0][0] for _, run in runs]]


def is_of_one_pixel(sentence):
    return any(word in sentence for word in ("turns", "lasts", "history"))


def small_change_pixels(series, sentence):
    words = sentence.split()
    origin = members(words[words.index("from") + 1]) if "from" in words else {0, 1, 2}
    outcome = members(words[words.index("to") + 1]) if "to" in words else {0, 1, 2}
    changes = [
        (pixel, range(since + 1, date + 1))
        for pixel in np.ndindex(series.shape[1:])
        for (since, a), (date, b) in pairwise(seen(series[:, *pixel]))
        if a != b and a in origin and b in outcome
    ]
    changing = np.zeros(series.shape, bool)
    for pixel, steps in changes:
        changing[steps, *pixel] = True
    patches = [ndimage.label(each)[0] for each in changing]
    return sum(
        all((patches[step] == patches[step][pixel]).sum() < int(words[-1]) for step in steps)
        for pixel, steps in changes
    )


def size(series, sentence):
    """In pixels, for a rule about time. For one in space, only whether it is 0 counts."""
    if is_of_one_pixel(sentence):
        return sum(len(offences_in(each, sentence)) for each in series.reshape(len(series), -1).T)
    if "change" in sentence:
        return small_change_pixels(series, sentence)
    words, total = sentence.split(), 0
    for plane in series:
        if "touches" in words:
            one, other = (plane == NAMES.index(word) for word in (words[0], words[-1]))
            total += (ndimage.binary_dilation(one) & other).sum()
        else:
            areas = [np.bincount(ndimage.label(plane == each)[0].ravel())[1:] for each in range(3)]
            total += (np.concatenate(areas) < int(words[-1])).sum()
    return total


def soft_cost(series, rules):
    """`inf` if a hard rule is broken. Rules are pairs of a sentence and a weight or None."""
    sizes = [(size(series, sentence), weight) for sentence, weight in rules]
    return sum(amount * (weight or np.inf) for amount, weight in sizes if amount)


def history_cost(given, new, rules, border, losses=None):
    """Of one pixel's changed labels, and of its changes that are new or offended."""
    hard = [each for each, weight in rules if weight is None and is_of_one_pixel(each)]
    guilty = {date for each in hard for dates in offences_in(given, each) for date in dates}
    free = set()
    for (since, a), (date, b) in pairwise(seen(given)):
        if a != b and date not in guilty:
            free.update(range(since + 1, date + 1))
    changed = [date for date, label in seen(given) if new[date] != label]
    cost = sum(1 if losses is None else losses[date, new[date]] for date in changed)
    steps = pairwise(seen(new))
    return cost + border * sum(a != b and date not in free for (_, a), (date, b) in steps)


def has_roots(given, new, losses=None):
    def is_root(date, label):
        is_supported = losses is not None and given[date] >= 0 and losses[date, label] <= np.log(2)
        return given[date] == label or is_supported

    return all(any(is_root(*each) for each in run) for _, run in stays(new))


def relabellings(given, fill=False):
    """Every series, or history, with the same missing dates. With `fill`, with none."""
    is_open = (given >= 0) | (fill and (given >= 0).any())
    for labels in product(range(3), repeat=is_open.sum()):
        new = given.copy()
        new[is_open] = labels
        yield new


def random_time_rule(rng):
    one, other = rng.choice([*NAMES, *GROUPS], 2, replace=False)
    patterns = ["a* b* c*", "(a | b)+ c*", "a+ b+", "c? (a b)* a?", "(a | c)* b* a*"]
    return rng.choice(
        [
            f"{one} never turns into {other}",
            f"{one} only turns into {other}",
            f"every {one} lasts >= {rng.integers(2, 5)} dates",
            f"every object lasts >= {rng.integers(2, 4)} dates",
            f"every {one} lasts <= {rng.integers(1, 4)} dates",
            f"every history matches {rng.choice(patterns)}",
        ]
    ).item()


def random_joining_rule(rng):
    one, other = rng.choice(list(NAMES), 2, replace=False)
    return rng.choice(
        [
            f"every change has area >= {rng.integers(2, 4)}",
            f"every change from {one} has area >= 2",
            f"every change from ab to {other} has area >= 2",
            f"every object has area >= {rng.integers(2, 4)}",
            f"{one} never touches {other}",
        ]
    ).item()
