"""From labelled images to a classifier, ranges, rules and weights, and from masks to rules.

Learning repeats exactly. It reads no input and writes no result: `tasks.learn` does both.
"""

from csp_iu.learning.pipeline import Statistics, learn_from
from csp_iu.learning.region_size import choose_segmenter
from csp_iu.learning.training_set import Example, Examples

__all__ = ["Example", "Examples", "Statistics", "choose_segmenter", "learn_from"]
