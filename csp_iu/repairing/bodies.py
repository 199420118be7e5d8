"""The bodies of a structure that runs in a line, as a spine does, and consecutive ranks for them.

A *rank* is a label's place in the order. A body is a thick lobe that is in line with the others.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.geometry import End
from csp_iu.scene.lobes import Structure

# A neck parts two lobes if it is less deep than this share of the shallower.
_NECK = 0.6
# A lobe's core is what lies this deep in it, as a share of its radius.
_CORE = 0.5
# A core that runs on for this many radii is several bodies with no neck, so its labels part it.
_FUSED = 2.2
# One that still runs on for this many may be two. Taking it for two costs this share of a body.
_DOUBLE, _DOUBT = 2.8, 0.3
# A body is at least this thick, beside the thickest lobe of its own or a neighbouring label.
_BODY = 0.7
# Where some of those lie within this many of their radii along the line, the others are strays.
_AROUND = 8.0
# In pixels of radius. What is thinner has no shape to go by.
_THINNEST = 2.0
_LEAST_FALLS = 3  # steps against the order. Fewer may be a swap.
_MOST_BODIES = 300  # the thickest; each is compared with every other
# Cores within this many radii of each other may lie side by side, and not in line.
_BESIDE = 5.0
# Costs, in bodies that change label: of leaving it out, and of a label with no body.
_SKIP, _SKIP_LABEL = 1.5, 0.5
_BARRED = 2.0 * _MOST_BODIES  # more than all the rest
# The bodies round a missing level have this share of the usual radius, and of the usual step.
_ALIKE = 0.6
# A level is empty if a slab of it, out to so many radii, holds this share of what theirs do.
_ACROSS, _EMPTY = 3.0, 0.4
# In usual steps, from one body to the next. A long step has room for another body.
_SHORTEST_STEP, _FULL_STEP, _LONG_STEP, _LONGEST_STEP = 0.5, 0.85, 1.6, 3.5


@dataclass(frozen=True, eq=False)
class Bodies:
    """In order along the direction. A rank is a label's place in the order."""

    of_pixel: Ints  # the body whose core holds each pixel of the structure, or -1
    shares: Floats  # (bodies, ranks) of its core
    centres: Floats  # (bodies, ndim), with the direction first
    radii: Floats
    is_optional: Bools  # perhaps no body: a long core's far half, or a long step's middle

    @cached_property
    def usual(self) -> Ints:
        """The rank that most of each has."""
        return np.asarray(self.shares.argmax(axis=1))

    @property
    def are_reversed(self) -> bool:
        """Whether their ranks mostly fall one by one, which a model's mistakes never make them."""
        steps = np.diff(self.usual)
        return bool((steps == -1).sum() >= max(_LEAST_FALLS, 2 * (steps == 1).sum()))

    @cached_property
    def is_beside(self) -> Bools:
        """(bodies, bodies): whether the first lies beside the second, which is thicker."""
        offsets = self.centres[:, None] - self.centres
        apart = np.linalg.norm(offsets, axis=2)
        # The line bends, so its direction is taken from the bodies round each.
        pulls = (apart < _BESIDE * self.radii[:, None]) * np.sign(offsets[..., 0]) * self.radii**3
        tangents = np.einsum("bo,boa->ba", pulls, offsets) + np.eye(offsets.shape[2])[0]
        tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
        along = np.abs(np.einsum("boa,oa->bo", offsets, tangents))
        thickness = np.argsort(np.argsort(self.radii))  # with no ties
        is_thinner = thickness[:, None] < thickness
        is_level = (2 * along**2 < apart**2) | (along < self.radii)
        return np.asarray(is_thinner & is_level & (apart < _BESIDE * self.radii))

    @property
    def _steps(self) -> Floats:
        """(bodies, bodies): how far apart they are, in usual steps for bodies of their size."""
        apart = np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        apart /= np.maximum(self.radii[:, None], self.radii)
        in_line = np.where(self.is_beside | self.is_beside.T | (apart == 0), np.inf, apart)
        return np.asarray(apart / np.median(in_line.min(axis=1)))

    def missing(self, places: Floats, is_present: Bools) -> Ints:
        """The absent ranks for which there is an empty place, between the ranks on either side."""
        missing, levels = [], np.diff(self.usual)
        # An island with a far level's label is thin, or lies where that level would not.
        is_thick = self.radii > _ALIKE * np.median(self.radii)
        is_alike = is_thick[:-1] & is_thick[1:]
        steps = self._steps.diagonal(1)
        has_room = (levels > 1) & (steps > _LONG_STEP) & (steps > _ALIKE * levels)
        for body in np.flatnonzero(has_room & is_alike & (steps < levels / _ALIKE)).tolist():
            between = np.arange(self.usual[body] + 1, self.usual[body + 1])
            if not self._core_between(body, places).any():
                missing += between[~is_present[between]].tolist()
        return np.array(missing, np.int64)

    def _core_between(self, body: int, places: Floats) -> Bools:
        """The pixels nearest to halfway from a body to the next, or none if that level is empty."""
        (one, other), radius = self.centres[body : body + 2], self.radii[body : body + 2].min()
        step, middle = np.linalg.norm(other - one), (one + other) / 2
        along, apart = (
            (places - middle) @ (other - one) / step,
            np.linalg.norm(places - middle, axis=1),
        )
        is_around = apart**2 - along**2 < (_ACROSS * radius) ** 2
        counts = [
            (is_around & (np.abs(along - at) < _CORE * radius)).sum()
            for at in (-step / 2, 0, step / 2)
        ]
        if counts[1] <= _EMPTY * min(counts[0], counts[2]):
            return np.zeros(len(places), np.bool_)
        return np.asarray(apart < apart.min() + _CORE * radius)

    def with_halves_settled(self) -> "Bodies":
        """The far half of a long core is a body, if it is a full step from the near half."""
        is_close = np.append(True, self._steps.diagonal(1) < _FULL_STEP)
        return replace(self, is_optional=self.is_optional & is_close)

    def with_steps_filled(self, places: Floats, ranks: Ints) -> "Bodies":
        """With an optional body amid each long step, where the structure fills the place."""
        bodies = self
        for at in np.flatnonzero(self._steps.diagonal(1) > _LONG_STEP)[::-1] + 1:
            is_core = self._core_between(at - 1, places) & (bodies.of_pixel < 0)
            if is_core.any():
                counts = np.bincount(ranks[is_core], minlength=self.shares.shape[1])
                bodies = Bodies(
                    np.where(is_core, at, bodies.of_pixel + (bodies.of_pixel >= at)),
                    np.insert(bodies.shares, at, counts / counts.sum(), axis=0),
                    np.insert(
                        bodies.centres, at, self.centres[at - 1 : at + 1].mean(axis=0), axis=0
                    ),
                    np.insert(bodies.radii, at, self.radii[at - 1 : at + 1].min()),
                    np.insert(bodies.is_optional, at, True),
                )
        return bodies

    def among(self, kept: Bools) -> "Bodies":
        numbers = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        shares, centres, radii = self.shares[kept], self.centres[kept], self.radii[kept]
        return Bodies(numbers[self.of_pixel], shares, centres, radii, self.is_optional[kept])

    def ranks(self, is_present: Bools, is_barred: Bools) -> Ints:
        """The cheapest consecutive ranks, with -1 for a body that is left out.

        They may pass over a rank that is present in the mask, if no body was found for it.
        `is_barred` (bodies, ranks) is obeyed if it can be, and no body with a bar is left out.
        """
        (count, width), usual, steps = self.shares.shape, self.usual, self._steps
        is_bodiless = is_present & ~np.isin(np.arange(width), usual)
        is_near = (steps > _SHORTEST_STEP) & (steps < _LONG_STEP)
        is_next = np.eye(count, k=1, dtype=np.bool_) & (steps < _LONGEST_STEP)
        passes_one = (np.triu(is_near) & ~self.is_optional) @ np.triu(is_near)
        is_successor = (usual[:, None] + 1 == usual) & (steps < _LONGEST_STEP) & ~passes_one
        follows = is_near | is_next | is_successor
        # A large body's label is no surer than a usual one's, but a sliver's is less sure.
        weights = np.minimum(self.radii / np.median(self.radii), 1) ** self.centres.shape[1]
        skips = _SKIP * weights * ~self.is_optional + _BARRED * is_barred.any(axis=1)
        skips = np.append(0, np.cumsum(skips))
        costs = np.repeat(skips[:-1, None], width, axis=1)  # if each is the first that is kept
        sources = np.full((count, width, 2), -1)
        for body in range(count):
            for earlier, jump in product(np.flatnonzero(follows[:body, body]), (1, 2)):
                skipped = skips[body] - skips[earlier + 1] + _SKIP_LABEL * (jump - 1)
                offered = costs[earlier, :-jump] + skipped
                is_possible = jump == 1 or is_bodiless[1:-1] & ~is_near[earlier, body]
                better = np.flatnonzero((offered < costs[body, jump:]) & is_possible)
                costs[body, better + jump] = offered[better]
                sources[body, better + jump, 0], sources[body, better + jump, 1] = earlier, better
            costs[body] += weights[body] * (1 - self.shares[body] + _DOUBT * self.is_optional[body])
            costs[body] += _BARRED * is_barred[body]
        totals = costs + (skips[-1] - skips[1:])[:, None]
        ranks, (body, rank) = np.full(count, -1), divmod(int(totals.argmin()), width)
        while body >= 0:
            ranks[body], (body, rank) = rank, sources[body, rank]
        return ranks


def bodies_of(structure: Structure, places: Floats, ranks: Ints, width: int) -> Bodies:
    """For each pixel, `places` has a row of `places_in`, and `ranks` has one of `width`."""
    found = _cores(structure, places, ranks, width)
    found = found.among(np.argsort(np.argsort(-found.radii)) < _MOST_BODIES)
    along = np.abs(found.centres[:, None, 0] - found.centres[:, 0])
    ranks_apart = np.abs(found.usual[:, None] - found.usual)
    is_close = (ranks_apart <= 1) & (along < _AROUND * found.radii)
    is_in_place = (is_close & (ranks_apart == 1)).any(axis=1, keepdims=True)
    is_near = np.where(is_in_place, is_close, ranks_apart <= 1)
    found = found.among(found.radii >= _BODY * (is_near * found.radii).max(axis=1, initial=0))
    # An arch or a process lies beside a body that has its label, or is not its label's thickest.
    is_lesser = found.radii < _greatest(found.usual, found.radii)[found.usual]
    is_minor = is_lesser[:, None] | (found.usual[:, None] == found.usual)
    found = found.among(~(found.is_beside & is_minor).any(axis=1))
    return (
        found.with_halves_settled().with_steps_filled(places, ranks)
        if len(found.radii) > 1
        else found
    )


def _cores(structure: Structure, places: Floats, ranks: Ints, width: int) -> Bodies:
    """The deep part of every lobe, whether or not it is a body."""
    peaks = structure.lobes(_NECK)
    radius = structure.depth[peaks]
    core = np.flatnonzero((structure.depth >= _CORE * radius) & (radius >= _THINNEST))
    places = places[core]

    def parted(part: Ints, keys: Ints | Bools, longest: float) -> tuple[Ints, Bools]:
        """Part the cores that are long by some keys."""
        is_long = _spans(part, places[:, 0])[part] > longest * radius[core]
        return np.unique(part * width + is_long * keys, return_inverse=True)[1], is_long

    body, _ = parted(np.unique(peaks[core], return_inverse=True)[1], ranks[core], _FUSED)
    is_far = places[:, 0] > means(body, places)[body, 0]
    body, is_double = parted(body, is_far, _DOUBLE)
    body = np.argsort(np.argsort(means(body, places)[:, 0], kind="stable"))[body]
    of_pixel, sizes = np.full(len(structure), -1), np.bincount(body)
    of_pixel[core] = body
    counts = np.bincount(body * width + ranks[core], minlength=len(sizes) * width)
    # A crumb of another label in a fused core is deep too, but small.
    sides = (sizes * structure.spacing.prod()) ** (1 / len(structure.shape))
    radii = np.minimum(_greatest(body, structure.depth[core]), sides)
    shares = counts.reshape(-1, width) / sizes[:, None]
    is_optional = np.bincount(body, is_double & is_far) > 0
    return Bodies(of_pixel, shares, means(body, places), radii, is_optional)


def places_in(structure: Structure, start: End) -> Floats:
    """(pixels, ndim), with the distance along the order first."""
    axes = [start.axis, *(each for each in range(len(structure.shape)) if each != start.axis)]
    places = np.column_stack([structure.position(each) for each in axes])
    places[:, 0] *= -1 if start.end else 1
    return places


def means(groups: Ints, rows: Floats) -> Floats:
    return np.column_stack([np.bincount(groups, each) / np.bincount(groups) for each in rows.T])


def _spans(groups: Ints, values: Floats) -> Floats:
    return _greatest(groups, values) + _greatest(groups, -values)


def _greatest(groups: Ints, values: Floats | Singles) -> Floats:
    greatest = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(greatest, groups, values)
    return greatest
