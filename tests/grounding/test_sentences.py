"""`check`, `count` and the optimum under every sentence, against brute force by the naive judge.

Scenes have up to a dozen regions, and looks veto enough labels to leave a few thousand labellings.
"""

import importlib
import itertools
import math
import os
import pkgutil
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytest
import rasterio
import rasterio.warp

from csp_iu import Scene, add_measures, assuming, check, count, interpret, parse_knowledge
from csp_iu.budget import Budget
from csp_iu.network import OFF, ON, Auxiliary
from csp_iu.problem import prepare
from csp_iu.scene import RegionGraph
from csp_iu.solvers.optimising import backtracking
from csp_iu.solvers.optimising.incumbent import Incumbent
from tests import naive_judge as naive
from tests.random_conditions import PYTHON_MEASURES
from tests.random_rules import FORMS_WITH_PATTERNS as FORMS
from tests.random_rules import (
    Wording,
    enclosed_cells,
    joined_at_random,
    random_knowledge,
    random_regions,
    with_outlines,
)

SEEDS = int(os.environ.get("CSP_IU_SEEDS", 4))
MOST_LABELLINGS = 4096
MOST_SLOW_LABELLINGS = 128
CHECKED_LABELLINGS = 4
RANKED_LABELLINGS = 3
CUT_LABELLINGS = 20
IGNORED = 255
UTM, CORNER = "EPSG:32632", (680_000, 5_000_000)  # At this easting UTM is true to scale.
# The image has a band for each label, which is 1 where the label is admitted, and one more.
LABELS_WITH_LOOKS = """\
bands: [fits_a, fits_b, fits_c, heat]
features: {glow: heat - y, fill: area / (width * height)}
ignore: [255]
labels:
  a1: {looks: {where: fits_a > 0}}
  b1: {looks: {where: fits_b > 0}}
  c1: {looks: {where: fits_c > 0}}"""


def grid_north():
    """The compass bearing of the map's y axis, in degrees."""
    x, y = CORNER
    longitudes, latitudes = rasterio.warp.transform(UTM, "EPSG:4326", [x, x], [y, y + 1])
    east = np.diff(longitudes) * math.cos(math.radians(latitudes[0]))
    return math.degrees(math.atan2(*east, *np.diff(latitudes)))


class World(NamedTuple):
    """A kind of scene: what its sentences may say, and which of its axes are reversed."""

    wording: Wording
    reversed: tuple[bool, ...] = (False, False)
    in_pieces: bool = False
    rotation: float = 0
    outline_width: int = 0

    @property
    def geometry(self):
        spacing = self.wording.spacing
        return spacing and naive.Geometry(
            spacing, self.reversed, rotation=self.rotation + grid_north()
        )

    def assumptions(self):
        """A volume's arrays have depth first, so x runs to the right, y down and z to the back."""
        if self.wording.ndim == 2 or self.wording.spacing is None:
            return assuming()
        return assuming(spacing=1000 * np.array(self.wording.spacing[::-1]), orientation="RIP")

    def as_array(self, pixels):
        """A narrow volume could pass for colours, unless it has an axis for its one band."""
        return pixels[..., None] if pixels.ndim == self.wording.ndim == 3 else pixels

    def stored(self, pixels, path):
        """Pixels, with their bands last, as the product is given them: an array or a map."""
        if self.geometry is None or self.wording.ndim == 3:
            return self.as_array(pixels)
        bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
        down, across = np.where(self.reversed, -1, 1) * self.wording.spacing
        sine, cosine = math.sin(turn := math.radians(self.rotation)), math.cos(turn)
        east, north = (across * cosine, -down * sine), (-across * sine, -down * cosine)
        transform = rasterio.Affine(*east, CORNER[0], *north, CORNER[1])
        layout = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        with rasterio.open(
            path, "w", "GTiff", crs=UTM, transform=transform, dtype=bands.dtype, **layout
        ) as file:
            file.write(bands)
        return path


SCAN = "volume of oblong voxels"
WORLDS = {
    "photo": World(Wording()),
    "map of oblong pixels": World(Wording(spacing=(12.5, 30))),
    "map with south up": World(
        Wording(spacing=(250, 100), length_unit="km", size_units=("km2", "acre")), (True, False)
    ),
    "map turned round": World(Wording(spacing=(30.48, 15.24), length_unit="ft"), (True, True)),
    "rotated map": World(Wording(spacing=(20, 10)), (False, True), rotation=25),
    "volume": World(Wording(ndim=3)),
    SCAN: World(Wording(3, (0.003, 0.001, 0.0015), "mm", ("mm3", "ml"))),
    "parcels": World(Wording(), in_pieces=True),
    "outlined photo": World(Wording(), outline_width=2),
    "outlined volume": World(Wording(ndim=3), outline_width=1),
}
PHOTO = WORLDS["photo"]
MEASURED_FORMS = ["cover", "area", *(form for form in FORMS if form.startswith("distant"))]
TABLE_FORMS = ["never", "only", "only if", "matrix", "never at edge", "only at edge"]
LAZY_FORMS = [form for form in FORMS if form not in (*TABLE_FORMS, "always inside")]

# Each package's limits that only large scenes reach, and values at which a dozen regions do.
# A constant that a kernel reads has no place here: Numba would cache the low value.
LOW_LIMITS = {
    "csp_iu.scene": {"_MOST_LISTED": 0, "_PAIRS_A_SLICE": 2},
    "csp_iu.judge": {"_PAIRS_AT_ONCE": 4, "GROWTH": 2},
    "csp_iu.grounding": {
        "_MANY_REGIONS": 1,
        "_MOST_COUNTED": 3,
        "_MOST_REPEATED": 0,
        "_MOST_LAYERS": 2,
        "_WIDEST_LAYER": 3,
        "_MOST_EXPLORED": 3,
        "_MOST_SEPARATORS": 2,
        "_MOST_PARTNERS": 1,
        "_MOST_COMPARED": 1,
        "_MOST_CUTS_A_LINE": 1,
        "_MOST_PAIRED_REGIONS": 0,
        "_MOST_TRIED": 1,
        "_MOST_GROWTH": 1,
        "_MOST_SEEDS": 1,
        "_FEWEST_FOR_A_PASS": 2,
        "LARGEST_MOVED": 2,
    },
    "csp_iu.solvers": {
        "_HUGE_COMPONENT": 2,
        "_MOST_FREE": 0,
        "BRANCHING_WORK": 0,
        "_MOST_NEW_LITERALS": 20,
        "_SIZE_OF_A_SLICE": 50,
        "_SMALL_COMPONENT": 2,
        "_COMPONENTS_A_SWEEP": 1,
        "_FIRST_STATES": 2,
    },
}


def modules_of(package):
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return [importlib.import_module(each.name) for each in found]


@pytest.fixture(params=["usual limits", "low limits"])
def limits(request, monkeypatch):
    """Limits are found by name, so they can move within their package."""
    if request.param == "low limits":
        for package, values in LOW_LIMITS.items():
            modules = modules_of(package)
            for name, value in values.items():
                homes = [module for module in modules if name in vars(module)]
                assert homes, f"{package} has no {name}; bring LOW_LIMITS up to date"
                for module in homes:
                    monkeypatch.setattr(module, name, value)
    return request.param


def random_domains(rng, regions, most_labellings):
    """(regions, 3): the labels that each region admits. Some scenes have only two labels."""
    admitted = np.ones((regions, 3), bool)
    if rng.random() < 0.25:
        admitted[:, rng.integers(3)] = False
    while admitted.sum(axis=1).prod() > most_labellings or rng.random() < 0.5:
        region, label = rng.integers(regions), rng.integers(3)
        if admitted[region].sum() > 1:
            admitted[region, label] = False
    return admitted


def all_labellings(admitted):
    grids = np.meshgrid(*map(np.flatnonzero, admitted), indexing="ij")
    return np.stack(grids, axis=-1).reshape(-1, len(admitted))


class Case:
    """A scene, its evidence and its rules, with the cost of every admitted labelling."""

    def __init__(self, world, regions, picture, knowledge, admitted, scores):
        self.world, self.regions, self.admitted, self.scores = world, regions, admitted, scores
        self.text = knowledge.text.replace("labels: [a1, b1, c1]", LABELS_WITH_LOOKS)
        self.text += f"\noutline_width: {world.outline_width}\n"
        self.labellings = all_labellings(admitted)
        self.rule_costs = knowledge.costs(picture, self.labellings)
        self.costs = (
            self.rule_costs - np.log(scores[range(len(scores)), self.labellings]) @ picture.area
        )

    def __str__(self):
        return f"\n{self.regions}\nadmitted: {self.admitted.astype(int).tolist()}{self.text}"

    @property
    def kb(self):
        return add_measures(parse_knowledge(self.text), **PYTHON_MEASURES)

    def image(self, folder):
        heat = naive.heat(self.regions.shape)[..., None]
        bands = np.concatenate([self.admitted[self.regions], heat], axis=-1).astype(np.float32)
        bands[self.regions < 0] = 0 if self.world.outline_width else np.nan
        return self.world.stored(bands, folder / "image.tif")

    def scene(self, folder):
        scene = Scene.from_image(self.image(folder), self.world.as_array(self.regions))
        if not self.world.outline_width:
            return scene
        # Only a mask has outlines, and a scene from one would have no image for the looks.
        raster, void = scene.regions(self.kb).raster, self.regions < 0
        graph = RegionGraph.from_segments(self.regions, raster, ~void)
        return Scene(raster, graph=graph.with_voids(void, self.world.outline_width))

    def agrees(self, folder, engine="native"):
        kb = self.kb
        with self.world.assumptions():
            self._check_agrees(kb, folder)
            scene = self.scene(folder)
        self._count_agrees(scene, kb)
        self._optimum_agrees(scene, kb, engine)

    def _check_agrees(self, kb, folder):
        """On labellings from the rules' cheapest to their dearest."""
        ranks = np.linspace(0, len(self.labellings) - 1, CHECKED_LABELLINGS).astype(int)
        image, segments = self.image(folder), self.world.as_array(self.regions)
        for index in np.argsort(self.rule_costs, kind="stable")[ranks]:
            labels, expected = self.labellings[index], self.rule_costs[index]
            mask = np.where(self.regions < 0, IGNORED, labels[self.regions]).astype(np.uint8)
            stored = self.world.stored(mask, folder / "mask.tif")
            verdict = check(stored, kb, image=image, segments=segments)
            cost = sum(violation.cost for violation in verdict.violations)
            assert verdict.passed == (expected < math.inf), f"{labels}{self}"
            assert cost == pytest.approx(expected), f"{labels}{self}"

    def _count_agrees(self, scene, kb):
        counted = count(scene, kb, scores=self.scores, time_limit=None)
        assert (counted, counted.exact) == (np.isfinite(self.costs).sum(), True), str(self)

    def _optimum_agrees(self, scene, kb, engine):
        best = interpret(
            scene, kb, self.scores, top=RANKED_LABELLINGS, engine=engine, time_limit=None
        )
        cheapest = np.sort(self.costs[np.isfinite(self.costs)])[:RANKED_LABELLINGS]
        assert best.status == ("optimal" if len(cheapest) else "infeasible"), str(self)
        ranked = [] if best.labels is None else [best, *best.runners_up]
        assert [each.cost for each in ranked] == pytest.approx(cheapest), str(self)
        for each in ranked:
            labels = each.labels[np.argsort(each.problem.graph.ids, kind="stable")]
            [cost] = self.costs[(self.labellings == labels).all(axis=1)]
            assert each.cost == pytest.approx(cost), str(self)


def random_case(seed, forms, soft_share, world, most_if_slow=MOST_SLOW_LABELLINGS):
    """A case whose evidence favours a labelling that breaks a rule. Few have no labelling."""
    rng = np.random.default_rng(seed)
    least, most = (1, 8) if rng.random() < 0.25 else (9, 12)
    may_be_infeasible = rng.random() < 0.25
    while True:
        if rng.random() < 0.15:
            regions = enclosed_cells(rng, world.wording.ndim)
        else:
            regions = random_regions(rng, most, least, world.wording.ndim)
        if regions.ndim == 3 and 1 in regions.shape:  # No volume is one voxel thick.
            continue
        if world.outline_width:
            regions = with_outlines(rng, regions)
            if not 1 < regions.max() + 1 <= 12:
                continue
        if world.in_pieces:
            regions = joined_at_random(rng, regions)
        connectivity = int(rng.choice([4, 8]))
        picture = naive.Picture(regions, connectivity, world.geometry, world.outline_width)
        knowledge = random_knowledge(rng, forms, soft_share, connectivity, world.wording)
        most_labellings = most_if_slow if knowledge.is_slow else MOST_LABELLINGS
        admitted = random_domains(rng, picture.count, most_labellings)
        scores = 0.01 + 0.97 * rng.dirichlet(np.ones(3), picture.count)
        favourite = (scores * admitted).argmax(axis=1)
        if knowledge.costs(picture, favourite[None])[0] > 0:
            case = Case(world, regions, picture, knowledge, admitted, scores)
            if may_be_infeasible or np.isfinite(case.costs).any():
                return case


def seeds(*choices):
    """Each test has its own seeds."""
    return [[seed, *repr(choices).encode()] for seed in range(SEEDS)]


@pytest.mark.parametrize("soft_share", [0, 1], ids=["hard", "soft"])
@pytest.mark.parametrize("form", FORMS)
def test_one_sentence(form, soft_share, limits, tmp_path):
    for seed in seeds(form, soft_share, limits):
        random_case(seed, [form], soft_share, PHOTO).agrees(tmp_path)


@pytest.mark.parametrize("form", MEASURED_FORMS)
def test_one_sentence_in_physical_units(form, tmp_path):
    for seed in seeds(form):
        random_case(seed, [form], 0.5, WORLDS["map of oblong pixels"]).agrees(tmp_path)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "world", ["volume", SCAN, "map with south up", "map turned round", "parcels"]
)
def test_one_sentence_on_other_grids(world, form, tmp_path):
    for seed in seeds(world, form)[: None if world == SCAN else max(SEEDS // 2, 1)]:
        random_case(seed, [form], 0.5, WORLDS[world]).agrees(tmp_path)


@pytest.mark.parametrize("engine", ["native", "cpsat"])
@pytest.mark.parametrize("world", ["photo", "map of oblong pixels", SCAN])
def test_mixed_sentences(world, engine, limits, tmp_path):
    for seed in seeds(world, engine, limits):
        forms = np.random.default_rng(seed).choice(FORMS, 4).tolist()
        random_case(seed, forms, 0.5, WORLDS[world]).agrees(tmp_path, engine)


@pytest.mark.parametrize("form", LAZY_FORMS)
def test_backtracking_alone_finds_the_optimum(form, tmp_path, monkeypatch):
    monkeypatch.setattr(backtracking, "_WORK_OF_A_TURN", 20)
    for seed in seeds(form, "backtracking")[: max(SEEDS // 2, 1)]:
        case = random_case(seed, [form], 0.5, PHOTO)
        network = prepare(case.scene(tmp_path), case.kb, case.scores).model.network
        incumbent, costs = Incumbent(network, Budget(None)), network.unary.reshape(-1, 3)
        if backtracking.is_small(costs):
            backtracking.Backtracking(incumbent, costs).advance(10**6)
            assert incumbent.closed
            assert incumbent.cost == pytest.approx(case.costs.min()), str(case)


def refuted(cuts, labellings):
    """Which labellings the cuts rule out, by unit propagation on their auxiliary variables."""
    domains = defaultdict(lambda: np.full(len(labellings), OFF | ON))
    domains.update(enumerate(1 << labellings.T))
    failed, changed = np.zeros(len(labellings), bool), True
    while changed:
        changed = False
        for literals, coefficients, least in cuts:
            gains = coefficients or [1] * len(literals)
            least -= sum(min(gain, 0) for gain in gains)  # A loss is a gain by the opposite.
            terms = [
                ((variable, bits if gain > 0 else ~bits), abs(gain))
                for (variable, bits), gain in zip(literals, gains, strict=True)
            ]
            most = sum(gain * (domains[variable] & bits != 0) for (variable, bits), gain in terms)
            failed |= most < least
            for (variable, bits), gain in terms:
                if isinstance(variable, Auxiliary):
                    forced = (domains[variable] == OFF | ON) & (most - gain < least)
                    domains[variable][forced] = bits & (OFF | ON)
                    changed |= forced.any()
    return failed


def sound_cuts(case, folder):
    """Try the cuts of some offending labellings on all consistent ones. Return how many."""
    network = prepare(case.scene(folder), case.kb, case.scores).model.network
    consistent = np.isfinite(case.costs)
    costs = np.where(case.admitted, -np.log(case.scores), np.inf)
    offending = np.random.default_rng(0).permutation(case.labellings[~consistent])[:CUT_LABELLINGS]
    found = (lazy.cuts(labels, (), costs) for lazy in network.lazy for labels in offending)
    cuts = list(dict.fromkeys(itertools.chain.from_iterable(found)))
    assert not refuted(cuts, case.labellings[consistent]).any(), str(case)
    return len(cuts)


@pytest.mark.parametrize("form", LAZY_FORMS)
def test_no_cut_rules_out_a_consistent_labelling(form, limits, tmp_path):
    """An optimum shows a wrong cut only if it removes that very labelling. This tries them all."""
    both = [*seeds(form, limits), *seeds(limits, form)]
    assert sum(sound_cuts(random_case(seed, [form], 0, PHOTO), tmp_path) for seed in both)


@pytest.mark.parametrize("weight", [None, 1.5])
def test_an_object_that_must_grow_by_many_regions(weight, limits):
    """Here the minimum area is also stated as an inequality."""
    rule = "every b has area >= 8"
    entry = f"{{rule: {rule}, weight: {weight}}}" if weight else rule
    kb = parse_knowledge(f"labels: [a, b]\nrules: [{entry}]")
    picture = naive.Picture(np.arange(12).reshape(3, 4), 4)
    labellings = all_labellings(np.ones((12, 2)))
    small = naive.area(picture, labellings, [{1}], naive.Bound(">=", 8, "px"))
    fines = weight * small.size if weight else np.where(small.broken, np.inf, 0)
    for seed in range(2 * SEEDS):
        rng = np.random.default_rng(seed)
        evidence = 1 + np.column_stack([rng.choice([0, 0, 0, 4], 12), rng.uniform(0.1, 1, 12)])
        expected = (evidence[range(12), labellings].sum(axis=1) + fines).min()
        best = interpret(Scene.grid(4, 3), kb, np.exp(-evidence), time_limit=None)
        assert (best.status, best.cost) == ("optimal", pytest.approx(expected)), seed
