"""The sentences that are tried on a label, by family, and which objects break each.

Of two sentences that do as well, the one that its family yields first is taken.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from csp_iu.arrays import Bools, Floats
from csp_iu.geometry import opposite, towards
from csp_iu.learning.census import SPECK
from csp_iu.learning.trials import MOST_EXCEPTIONS, Claim, Sentences, Trial

_LONGEST_UNION = 3
_MOSTLY = 0.5
_ONE_SIDED = 0.7  # The reach of a ban on one side of a border, against one on all sides.
_MOST_OBJECTS = 3  # A higher limit on a count is likely to be chance.
# New masks will go further than these did, so a bound leaves room.
_ROOM_POINTS = 5  # for a share, in per cent
_ROOM_FACTOR = 1.6  # for a greatest size
_ROOM_FOR_SPECKS = 2  # for a least size, or a number of specks


def border_bans(trial: Trial) -> Iterator[Sentences]:
    """Those that a solver takes as tables, if they have no filter."""
    yield _ban(trial, "touches")
    for side in trial.census.sides:
        yield _ban(trial, "directly", side)


def bans(trial: Trial) -> Iterator[Sentences]:
    yield from border_bans(trial)
    for side in trial.census.sides:
        yield _ban(trial, "centred", side)
    touched, others = trial.related("touches") > 0, trial.others
    is_enclosed = (touched.sum(axis=1) == 1) & trial.census.inner[trial.rows]
    yield Sentences(
        lambda at: f"{trial.subject} never inside {trial.words[others[at]]}",
        touched[:, others] & is_enclosed[:, None],
        trial.in_same_mask > 0,
        claim=Claim.BAN,
    )


def _ban(trial: Trial, kind: str, side: str | None = None) -> Sentences:
    reverse = side and opposite(side)
    forward, backward = (f"{kind} {towards(each)}" if each else kind for each in (side, reverse))
    return Sentences(
        lambda at: f"{trial.subject} never {forward} {trial.filtered(trial.others[at])}",
        _is_related(trial, kind, side),
        tested=trial.in_same_mask > trial.level,
        converse=lambda at: f"{trial.filtered(trial.others[at])} never {backward} {trial.subject}",
        claim=Claim.BAN,
        reach=_ONE_SIDED if kind == "directly" else 1,
        mirrored=_is_related(trial, kind, reverse) if side else None,
    )


def _is_related(trial: Trial, kind: str, side: str | None) -> Bools:
    """(rows, others): whether each object is so related to one that passes its label's filter."""
    grades = trial.related(kind, side)
    if kind == "centred":  # An impostor may have swapped labels with the subject.
        impostors = np.arange(len(trial.cases), len(trial.rows))
        former = trial.census.label[trial.rows[impostors]]
        grades[impostors, former] = grades[impostors, trial.label]
    return np.asarray(grades[:, trial.others] > trial.level)


def contacts(trial: Trial) -> Iterator[Sentences]:
    touched = trial.related("touches") > 0
    for union, target in _unions(trial):
        sentence, lacks = f"{trial.subject} always touches {target}", touched[:, union].sum(1) == 0
        yield _listed({sentence: lacks})
        yield _of_inner(trial, {f"inner {sentence}": lacks})


def enclosures(trial: Trial) -> Iterator[Sentences]:
    """Only for a label that mostly lies clear of the edge. Sky is inside nothing."""
    own, touched = trial.rows[: len(trial.cases)], trial.related("touches") > 0
    if trial.census.inner[own].mean() > _MOSTLY:
        for union, target in _unions(trial):
            met = touched[:, union].sum(axis=1)
            is_inside = (met > 0) & (met == touched.sum(axis=1))
            yield _listed({f"{trial.subject} always inside {target}": ~is_inside})


def flanks(trial: Trial) -> Iterator[Sentences]:
    """What each object has on one side."""
    census, own = trial.census, len(trial.cases)
    for union, target in _unions(trial):
        for side in census.sides:
            reverse = opposite(side)
            lacks, lacks_in_reverse = (
                trial.related("directly", each)[:, union].max(axis=1) == 0
                for each in (side, reverse)
            )
            sentence = f"{trial.subject} always directly {towards(side)} {target}"
            yield _listed({sentence: lacks})._replace(mirrored=lacks_in_reverse[:, None])
            if lacks[:own].mean() < _MOSTLY:  # Otherwise it would be a rule on the edge.
                broken = lacks & ~census.on_edge(reverse)[trial.rows]
                mirrored = lacks_in_reverse & ~census.on_edge(side)[trial.rows]
                yield _listed({f"{sentence} or edge": broken})._replace(mirrored=mirrored[:, None])


def _unions(trial: Trial) -> Iterator[tuple[list[int], str]]:
    """Of the label's partners, with their words. One of all the other labels would say nothing."""
    for count in range(1, min(_LONGEST_UNION, trial.census.label_count - 2) + 1):
        for union in combinations(trial.partners, count):
            yield list(union), " or ".join(trial.words[each] for each in union)


def edges(trial: Trial) -> Iterator[Sentences]:
    census, subject = trial.census, trial.subject
    if census.is_framed:
        on = {f"{side} edge": census.on_edge(side)[trial.rows] for side in census.sides}
        anywhere = {"edge": census.on_edge(None)[trial.rows]}
        forms = {f"{subject} never touches {edge}": each for edge, each in (anywhere | on).items()}
        yield _listed(forms)._replace(claim=Claim.BAN)
        forms = {
            f"{subject} always touches {edge}": ~each for edge, each in (on | anywhere).items()
        }
        yield _listed(forms)


def places(trial: Trial) -> Iterator[Sentences]:
    for name in ("y", "top", "bottom") if trial.census.is_framed else ():
        yield _share_bounds(trial, name, 100 * trial.census.feature(name)[trial.rows])


def shapes(trial: Trial) -> Iterator[Sentences]:
    census = trial.census
    if not trial.level:
        size = census.size[trial.rows]
        limits = (_two_digits(_ROOM_FACTOR * each) for each in trial.extremes(size))
        every = f"every {trial.subject} has"
        forms = {f"{every} {trial.size_bound('<=', most)}": size > most for most in limits}
        yield _listed(forms)._replace(claim=Claim.BOUND)
    for name in ("width", "height") if census.is_framed else ():
        yield _share_bounds(trial, name, 100 * census.feature(name)[trial.rows])
    if not census.is_of_volumes:  # There a hull is slow to find.
        elongation = census.feature("elongation")[trial.rows]
        every = f"every inner {trial.subject} has elongation"
        highs = (_two_digits(_ROOM_FACTOR * each) for each in _inner_extremes(trial, elongation))
        lows = (_two_digits(-each / _ROOM_FACTOR) for each in _inner_extremes(trial, -elongation))
        forms = {f"{every} <= {most:g}": elongation > most for most in highs}
        forms |= {f"{every} >= {least:g}": elongation < least for least in lows}
        yield _of_inner(trial, forms)._replace(claim=Claim.BOUND)


def border_shares(trial: Trial) -> Iterator[Sentences]:
    for other in trial.partners:
        shares = trial.census.border_shares[trial.rows, other].astype(np.float64)
        yield _share_bounds(trial, f"border with {trial.words[other]}", shares)


def least_sizes(trial: Trial) -> Iterator[Sentences]:
    """The edge may cut any object short, so only inner ones have a least size."""
    if not trial.level:
        size, every = trial.census.size[trial.rows], f"every inner {trial.subject} has"
        speck = SPECK * size[0] / trial.census.pixels[trial.rows[0]]
        limits = (_two_digits(-each / _ROOM_FOR_SPECKS) for each in _inner_extremes(trial, -size))
        forms = {
            f"{every} {trial.size_bound('>=', least)}": size < least
            for least in limits
            if least >= speck
        }
        yield _of_inner(trial, forms)._replace(claim=Claim.BOUND)


def speck_counts(trial: Trial) -> Iterator[Sentences]:
    """Far more objects than usual, as resampling or compression leaves."""
    if not trial.level:
        number = trial.totals(np.ones(len(trial.rows)))
        most = int(_two_digits(_ROOM_FOR_SPECKS * trial.extremes(number)[-1]))
        yield _listed({f"at most {most} {trial.subject}": number > most})._replace(
            claim=Claim.BOUND
        )


def counts(trial: Trial) -> Iterator[Sentences]:
    number = trial.totals(np.ones(len(trial.rows)))
    limits = range(1, _MOST_OBJECTS + 1)
    yield _listed({f"at most {most} {trial.subject}": number > most for most in limits})


def covers(trial: Trial) -> Iterator[Sentences]:
    if not trial.level and trial.census.is_framed:
        cover = trial.totals(trial.census.share[trial.rows])
        limits = (math.ceil(each + _ROOM_POINTS) for each in trial.extremes(cover))
        forms = {f"{trial.subject} covers <= {most}%": cover > most for most in limits}
        yield _listed(forms)._replace(claim=Claim.BOUND)


def company(trial: Trial) -> Iterator[Sentences]:
    """Which labels a mask with this one lacks, or has. One that nearly all have is no news."""
    others = trial.others
    is_optional = (trial.census.best_grades[:, others] == 0).mean(axis=0) > MOST_EXCEPTIONS
    yield Sentences(
        lambda at: f"if at least 1 {trial.subject} then at least 1 {trial.words[others[at]]}",
        (trial.in_same_mask == 0) & is_optional,
    )
    # An impostor may have been the only object of its label.
    was_of_label = trial.census.label[trial.rows, None] == others
    exclusion = "if at least 1 {} then at most 0 {}".format
    yield Sentences(
        lambda at: exclusion(trial.subject, trial.filtered(others[at])),
        (trial.in_same_mask > trial.level) & ~was_of_label,
        converse=lambda at: exclusion(trial.filtered(others[at]), trial.subject),
    )


def _share_bounds(trial: Trial, measure: str, per_cent: Floats) -> Sentences:
    every = f"every {trial.subject} has {measure}"
    highs = (math.ceil(each + _ROOM_POINTS) for each in trial.extremes(per_cent))
    lows = (math.floor(-each - _ROOM_POINTS) for each in trial.extremes(-per_cent))
    forms = {f"{every} <= {most}%": per_cent > most for most in highs}
    forms |= {f"{every} >= {least}%": per_cent < least for least in lows}
    return _listed(forms)._replace(claim=Claim.BOUND)


def _inner_extremes(trial: Trial, values: Floats) -> list[float]:
    return trial.extremes(np.where(trial.census.inner[trial.rows], values, -np.inf))


def _of_inner(trial: Trial, forms: dict[str, Bools]) -> Sentences:
    inner = trial.census.inner[trial.rows]
    broken = np.array([*forms.values()], bool).reshape(-1, len(inner)).T & inner[:, None]
    return Sentences(list(forms).__getitem__, broken, np.broadcast_to(inner[:, None], broken.shape))


def _listed(forms: dict[str, Bools]) -> Sentences:
    return Sentences(list(forms).__getitem__, np.column_stack([*forms.values()]))


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")
