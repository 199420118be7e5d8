"""Masks with no images, as examples to learn rules from."""

import logging
from collections.abc import Sequence

import numpy as np

from csp_iu.budget import progress
from csp_iu.errors import InputError, UnsizedError
from csp_iu.io.folders import MASK_SUFFIXES, note_passed_over
from csp_iu.io.masks import read_mask
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase
from csp_iu.learning.training_set import spread_over
from csp_iu.learning.true_masks import TrueMask
from csp_iu.problem.labelled import objects_in
from csp_iu.problem.pairs import Sources, listed
from csp_iu.problem.shapes import shape_objects

_MOST_MASKS = 2_000  # All are held in memory, and more would hardly change the rules.

_log = logging.getLogger(__name__)


def listed_masks(masks: Sources, kb: KnowledgeBase) -> list[PixelSource]:
    """Those of a folder, a pattern or a list. An array is one mask."""
    if not (found := listed(masks, MASK_SUFFIXES, kb.label_names)):
        raise InputError("there are no masks to learn from")
    note_passed_over([source_path(masks)], map(source_path, found))
    return found


def true_masks(sources: Sequence[PixelSource], kb: KnowledgeBase) -> list[TrueMask]:
    """Each as `check` sees it, however much is unlabelled."""
    chosen, masks = spread_over(len(sources), _MOST_MASKS), list[TrueMask]()
    if len(chosen) < len(sources):
        _log.info("Learning from %d of the %d masks, evenly spread.", len(chosen), len(sources))
    for source in (sources[each] for each in chosen):
        progress.info("measuring mask %d of %d", len(masks) + 1, len(chosen))
        try:
            mask = read_mask(source, kb)
        except UnsizedError:
            problem = "the size of the image is not stated; give the images before the masks"
            raise InputError(problem, source_path(source)) from None
        if mask.shapes is None:
            graph = objects_in(mask, kb, None)
        else:
            graph = shape_objects(mask.shapes, kb, None, grid_of(mask, None))
        if masks and graph.geometry.ndim != masks[0].context.graph.geometry.ndim:
            problem = "the masks mix images and volumes; learn from one kind at a time"
            raise InputError(problem, source_path(source))
        masks.append(TrueMask(RuleContext(graph, kb), graph.ids.astype(np.int64)))
    return masks
