import numpy as np

from csp_iu.judge import RuleContext, violations
from csp_iu.language import parse_knowledge
from csp_iu.scene import RegionGraph
from tests.random_rules import random_regions

EVERY_CONTACT = "labels: [a]\nconnectivity: 8\nrules: [a never touches a, a never touches edge]"


def test_a_violation_points_at_a_pixel_where_its_regions_meet():
    for seed in range(60):
        regions = random_regions(np.random.default_rng(seed), most=25)
        graph = RegionGraph.from_segments(regions, valid=regions >= 0)
        padded = np.pad(regions, 1, constant_values=-2)
        context = RuleContext(graph, parse_knowledge(EVERY_CONTACT))
        for violation in violations(context, np.zeros(len(graph), int)):
            (x, y), wanted = violation.at, violation.regions.tolist()
            assert regions[y, x] in wanted, seed
            parties = wanted if len(wanted) == 2 else [*wanted, -2]
            assert np.isin(parties, padded[y : y + 3, x : x + 3]).all(), seed
