"""From a mask of instance ids to a mask of variants, and back."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

import numpy as np
from scipy.ndimage import distance_transform_cdt

from csp_iu.arrays import Ints
from csp_iu.graphs import greedy_colouring
from csp_iu.judge import Objects, RuleContext, offences_against
from csp_iu.language import Containment, ObjectBound, Rule, Total
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.terms import LEAST_LOSS
from csp_iu.repairing.variants import Variant, Variants, counts_instances, judges_each_object
from csp_iu.scene import RegionGraph, mask_objects
from csp_iu.scene.spreading import nearest_old_pixels


class Colouring:
    """`mask` has a variant for each object, and rules to match.

    The offenders against `stubborn` rules are banned.
    """

    def __init__(self, given: JudgedMask, stubborn: list[Rule]) -> None:
        kb, graph = given.kb, given.context.graph
        assert kb.instance_label is not None
        self._given, self._label = given, kb.instance_label
        # The connected pieces of the objects, which are what the solver will take for objects.
        self._pieces = mask_objects(graph.region_map, kb.connectivity, given.raster, given.geometry)
        self._object_of, self._pieces.voids = self._pieces.ids, graph.voids
        rules, by_piece = self._without_false_charges()
        for rule in stubborn:
            for piece in self._to_remove(rule).tolist():
                by_piece[piece] = by_piece[piece]._replace(banned=rule)
        kept = {rule: self._kept_by(rule) for rule in rules if counts_instances(rule, kb)}
        self._variants = variants = Variants(kb, chain(by_piece, *kept.values()))
        rules = [each for rule in rules for each in variants.translated(rule)]
        rules += [each for rule in kept for each in variants.quotas(rule, kept[rule])]
        self.mask = self._painted(variants.positions(by_piece), rules)

    def labels_and_ids(
        self, repaired: Ints, ids: Ints, spare_ids: Iterator[int]
    ) -> tuple[Ints, Ints]:
        """For a repair of `mask`, given the `ids` before. A pixel takes the id that it joins."""
        connectivity = self._given.kb.connectivity
        labels = np.append(self._variants.labels, -1).astype(self._given.mask.dtype)[repaired]
        is_new = (repaired != self.mask.mask) & (labels == self._label)
        sources, ids = nearest_old_pixels(repaired, is_new, connectivity), ids.copy()
        ids[is_new] = ids.ravel()[sources]
        is_alone = np.zeros_like(is_new)
        is_alone[is_new] = sources < 0
        if is_alone.any():
            invented = mask_objects(np.where(is_alone, repaired, -1), connectivity)
            fresh = np.array(list(islice(spare_ids, len(invented))))
            ids[is_alone] = fresh[invented.region_map[is_alone]]
        return labels, ids

    @cached_property
    def _colours(self) -> Ints:
        """For each object a colour, which differs between instances with no other between them."""
        graph, outside = self._given.context.graph, self._given.mask != self._label
        if outside.all():
            return np.zeros(len(graph), np.int64)
        nearest = distance_transform_cdt(outside, return_distances=False, return_indices=True)
        zones = RegionGraph.from_segments(graph.region_map[tuple(nearest)])
        pairs = zones.ids[zones.touching_pairs(8)]
        return greedy_colouring(len(graph), pairs[pairs[:, 0] != pairs[:, 1]])

    def _plain_variants(self, objects: Ints) -> list[Variant]:
        labels, colours = self._given.labels[objects], self._colours[objects]
        return list(map(Variant, labels.tolist(), colours.tolist()))

    def _without_false_charges(self) -> tuple[list[Rule], list[Variant]]:
        """The rules and each piece's variant.

        Where only the variants find fault, the object is exempt, or else the rule is left out.
        """
        given, by_piece = self._given, self._plain_variants(self._object_of)
        variants = Variants(given.kb, by_piece)
        context = RuleContext(self._pieces, variants.knowledge(rules=(), joining_price=1))
        rules, labels = [], variants.positions(by_piece)
        for rule in given.rules:
            charges = [
                offences_against(context, each, labels) for each in variants.translated(rule)
            ]
            offences = offences_against(given.context, rule, given.labels)
            charged = np.concatenate([offences.regions[:0], *(each.regions for each in charges)])
            innocent = charged[~np.isin(self._object_of[charged], offences.regions)]
            if judges_each_object(rule):
                for piece in innocent.tolist():
                    variant = by_piece[piece]
                    by_piece[piece] = variant._replace(exempt=variant.exempt | {rule})
            elif isinstance(rule.shape, ObjectBound) and len(innocent):
                continue  # It compares objects, and takes instances that touch for one.
            elif any(map(len, charges)) and not len(offences):
                continue
            rules.append(rule)
        return rules, by_piece

    def _kept_by(self, rule: Rule) -> list[Variant]:
        """The soundest objects that make up a least number, and a new colour for each it lacks."""
        given, shape, tally = self._given, rule.shape, rule.tally
        assert isinstance(shape, Total)
        assert tally is not None
        objects = Objects(given.context, given.labels, [shape.subject])
        soundest = np.lexsort((-objects.area, objects.total(given.doomed)))[: tally.least]
        kept = self._plain_variants(objects.first_region[soundest])
        new = Variant(self._label, int(self._colours.max(initial=0)) + 1)
        return kept + [new] * (min(tally.least, given.mask.size) - len(kept))

    def _to_remove(self, rule: Rule) -> Ints:
        """The offenders' pieces. Where stray pieces could be the fault, the largest are spared."""
        offences = self._given.offences[rule]
        if offences.is_shortfall:
            return np.zeros(0, np.intp)
        pieces = np.flatnonzero(np.isin(self._object_of, offences.regions))
        if not isinstance(rule.shape, ObjectBound | Containment):
            return pieces
        pieces = pieces[np.argsort(-self._pieces.area[pieces], kind="stable")]
        objects = self._object_of[pieces]
        _, largest, counts = np.unique(objects, return_index=True, return_counts=True)
        return np.delete(pieces, largest[counts > 1])

    def _painted(self, positions: Ints, rules: list[Rule]) -> JudgedMask:
        given, variants = self._given, self._variants
        # Scores do not tell instances apart, so they would make joining another next to free.
        kb = variants.knowledge(rules, 1 if given.scores is None else 1 / LEAST_LOSS)
        scores = None if given.scores is None else given.scores[..., variants.labels]
        mask = self._pieces.paint(positions, -1)
        return JudgedMask(
            mask, kb, given.raster, given.geometry, scores, self._pins(mask), given.void
        )

    def _pins(self, mask: Ints) -> dict[int, Ints]:
        """A pixel that is pinned to the label with instances joins one that its patch touches.

        That is one which breaks no rule on objects, if it can be.
        """
        given = self._given
        wanted = np.asarray(given.targets)
        targets = np.where(wanted == given.mask, mask, wanted)
        joining = (wanted == self._label) & (given.mask != self._label)
        is_host = (given.mask == self._label) & np.isin(wanted, (-1, self._label))
        for hosts in (is_host, is_host & ~given.context.graph.paint(given.doomed, False)):
            sources = nearest_old_pixels(
                np.where(hosts | joining, 0, -1), joining, given.kb.connectivity
            )
            targets[joining] = np.where(sources < 0, targets[joining], mask.ravel()[sources])
        pinned = np.unique(targets[targets >= 0]).tolist()
        return {variant: np.flatnonzero(targets == variant) for variant in pinned}
