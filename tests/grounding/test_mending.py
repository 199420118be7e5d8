"""The hints that lead from an offending object to a lawful one."""

import numpy as np
import pytest

from csp_iu.grounding import ground
from csp_iu.judge import RuleContext
from csp_iu.language import parse_knowledge
from csp_iu.scene import RegionGraph


@pytest.mark.parametrize(
    ("rule", "changes"),
    [
        ("b always contains c", 1),
        ("b always directly above c", 1),
        ("every b has area <= 30", 3),  # one cut across
        ("every b has border with c >= 10%", 2),  # one hole gives only 4 sides of 50
        ("every b has border with a <= 95%", 1),
    ],
)
def test_a_large_object_is_altered_and_not_removed(rule, changes):
    before = np.pad(np.ones((3, 20), int), 1).ravel()
    costs = np.not_equal(before[:, None], range(3)).astype(float)
    kb = parse_knowledge(f"labels: [a, b, c]\nrules: [{rule}]")
    network = ground(RuleContext(RegionGraph.grid(22, 5), kb), costs).network
    labels = before.copy()
    for region, bits in network.lazy[0].mend(before, costs):
        labels[region] = next(label for label in range(3) if bits >> label & 1)
    assert network.cost(labels) == changes
