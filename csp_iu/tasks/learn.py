"""A knowledge base from labelled images, or rules from masks alone."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from csp_iu.errors import InputError, require_type
from csp_iu.evidence.descriptors.canvas import load_backbone
from csp_iu.evidence.trained import Recipe, checksum, fit_options, packed, read_weights, recipe_of
from csp_iu.io.output import atomic_write, protect_inputs
from csp_iu.io.paths import checked_path, source_path
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.earlier import Move, announce
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.owner import Owner, knowledge_files
from csp_iu.io.runs.run import Run, running
from csp_iu.language import KnowledgeBase, KnowledgeSource, load_knowledge, parse_knowledge
from csp_iu.language.writing import Draft, knowledge_text, require_every_rule, without_learned
from csp_iu.learning import Examples, Statistics, choose_segmenter, learn_from
from csp_iu.learning.from_scores import learn_from_scores
from csp_iu.learning.rule_mining import LEAST_IMAGES, Proposal, propose_rules
from csp_iu.learning.true_masks import rules_borne_out
from csp_iu.problem.examples import listed_masks, true_masks
from csp_iu.problem.pairs import Pair, Sources, paired, paired_scores, paths_read, shares_a_truth
from csp_iu.problem.scene import Scene
from csp_iu.problem.truth import read_example, with_labels
from csp_iu.tasks.results import Exit, Record, Result, moves_record
from csp_iu.tasks.scored_examples import read_scored_example
from csp_iu.tasks.vetting import require_consistent, without_clashes, without_implied

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LearnedRules(Result):
    """The new knowledge base, and the rules that are new in it. `text` fills its file."""

    exit_status = Exit.ANSWER
    is_final = True

    kb: KnowledgeBase
    rules: Sequence[Proposal]
    masks: int
    text: str = field(repr=False)
    moved: Sequence[Move]  # earlier files that were in the way

    def record(self) -> Record:
        rules = [
            {
                "rule": each.rule.source.text,
                "weight": each.rule.weight,
                "obeyed": each.obeyed,
                "tested": each.tested,
                "counted": each.counted,
            }
            for each in self.rules
        ]
        return {"masks": self.masks, "rules": rules, **moves_record(self.moved)}

    def outputs_in(self, folder: Path) -> Outputs:
        return Outputs({"yaml": folder / self._path.name})

    def write(self, outputs: Outputs) -> Iterator[Path]:
        return _write(outputs.files["yaml"], self._draft_in(outputs).text())

    def _draft_in(self, outputs: Outputs) -> Draft:
        """The paths in the text are made to hold from its new folder."""
        draft = Draft(self.text, self._path)
        draft.move(self._path.parent, outputs.files["yaml"].parent)
        return draft

    @property
    def _path(self) -> Path:
        assert self.kb.path is not None
        return self.kb.path


@dataclass(frozen=True, eq=False)
class Learned(LearnedRules):
    """With all else that images teach. `weights` fill a second file."""

    lessons: Statistics
    weights: bytes = field(repr=False)

    @property
    def images(self) -> int:
        return self.masks

    @property
    def compatibility(self) -> float:
        """The weight of the matrix of neighbours, if one was learned."""
        return next((matrix.weight for matrix in self.lessons.matrices), None) or 0

    @property
    def is_validated_within_images(self) -> bool:
        return self.lessons.left_out != "images"

    def record(self) -> Record:
        lessons, validation, names = self.lessons, self.lessons.validation, self.kb.label_names
        by_label = zip(names, validation.iou.tolist(), validation.units_by_label, strict=True)
        return {
            **super().record(),
            "images": self.images,
            "smoothing": lessons.smoothing,
            "compatibility": self.compatibility,
            "settle_borders": lessons.settle_borders,
            "validation": {
                "images": lessons.validation_images,
                "within_images": self.is_validated_within_images,
                "left_out": lessons.left_out,
                "units": validation.units,
                "conclusive": validation.is_conclusive,
                "evidence": lessons.by_evidence.accuracy.value,
                "evidence_mean_iou": lessons.by_evidence.mean_iou.value,
                "optimal": validation.accuracy.value,
                "optimal_interval": validation.accuracy.interval,
                "mean_iou": validation.mean_iou.value,
                "mean_iou_interval": validation.mean_iou.interval,
                "iou": {name: iou for name, iou, units in by_label if units},
                "scarce_labels": [names[label] for label in validation.scarce_labels],
                "elsewhere": _elsewhere_record(lessons),
            },
        }

    def outputs_in(self, folder: Path) -> Outputs:
        return Outputs({"yaml": folder / self._path.name, "npz": folder / f"{self._path.stem}.npz"})

    def write(self, outputs: Outputs) -> Iterator[Path]:
        draft = self._draft_in(outputs)
        if self.weights and self.kb.evidence is not None:  # They move with it.
            draft.set_evidence({"weights": outputs.files["npz"].name}, self.kb.evidence.options)
        return _write(outputs.files["yaml"], draft.text(), self.weights)


def _elsewhere_record(lessons: Statistics) -> Record | None:
    if lessons.elsewhere is None:
        return None
    expected = lessons.validation.less(lessons.elsewhere.loss)
    figures = {"accuracy": expected.accuracy.value, "mean_iou": expected.mean_iou.value}
    return {"origins": lessons.elsewhere.origins, **figures}


def learn(
    images: Sources | Scene | None,
    masks: Sources,
    kb: KnowledgeSource,
    output: str | os.PathLike[str],
    *,
    segments: Sources | None = None,
    scores: Sources | None = None,
    classifier: str | None = None,
    backbone: str | None = None,
) -> Learned:
    """Write `kb` with all that the examples teach to `output`, and the weights beside it.

    Masks may be sparse, or polygons or points. `segments` are the regions, in place of the
    segmenter's. `classifier` and `backbone` override those that `kb` names. With your own `scores`
    as the evidence, no classifier is trained, and `images` may be None.
    """
    seed, output = load_knowledge(kb), checked_path("output", output)
    if scores is not None:
        if classifier is not None or backbone is not None:
            raise InputError(
                "with scores nothing is trained; leave out the classifier and backbone"
            )
        scored = paired_scores(scores, images, masks, segments)
        return _learn_from_scores(*scored, seed, output, has_images=images is not None)
    if images is None:
        raise InputError("give images or scores; for rules from masks alone, use `learn_rules`")
    own, draft = _own_part(seed, output.parent)
    recipe, pairs = _recipe(own, classifier, backbone), paired(images, masks, segments)
    weights = output.with_suffix(".npz") if output.name else output
    files = [output, weights] if recipe else [output]
    knowledge = [
        *knowledge_files(seed),
        *([Path(recipe.weights)] if recipe and recipe.weights else []),
    ]
    name = images.name if isinstance(images, Scene) else str(source_path(images) or "images")
    owner = Owner.of("learn", paths_read(pairs), knowledge, name=name)
    _require_writable(files, owner.reads)
    require_consistent(own)

    pairs = with_labels(pairs, own)
    has_regions = images.has_regions if isinstance(images, Scene) else segments is not None
    if not has_regions and own.segmenter is None:
        own = replace(own, segmenter=choose_segmenter(_examples(pairs, own), recipe))
        if own.segmenter is not None:
            draft.set_segmenter(own.segmenter)
    lessons = learn_from(_examples(pairs, own), own, recipe)
    rules = without_clashes(without_implied(lessons.rules, own, own.rules), own)
    lessons = replace(lessons, rules=rules)
    _write_into(draft, lessons, own)
    contents = b"" if lessons.model is None else packed(lessons.model)
    if recipe is not None:
        is_classifier = own.evidence is not None and own.evidence.name == "classifier"
        current = own.evidence.options if own.evidence and is_classifier else {}
        keys = _evidence(recipe, own, weights) | {"checksum": checksum(contents)}
        draft.set_evidence(keys, current)
    written, moves = _save(Run(owner, files), text := draft.text(), contents)
    new = load_knowledge(output)
    learned = Learned(new, rules, len(pairs), text, moves, lessons, contents, owner=owner)
    learned.files.extend(written)
    return learned


def _learn_from_scores(
    scores: Sequence[PixelSource],
    pairs: Sequence[Pair],
    seed: KnowledgeBase,
    output: Path,
    *,
    has_images: bool,
) -> Learned:
    own, draft = _own_part(seed, output.parent)
    data = [*map(source_path, scores), *paths_read(pairs)]
    owner = Owner.of("learn", data, knowledge_files(seed), name=str(data[0] or "scores"))
    _require_writable([output], owner.reads)
    require_consistent(own)

    read = partial(read_scored_example, has_image=has_images, may_miss=shares_a_truth(pairs))
    examples = [partial(read, *each, own) for each in zip(scores, pairs, strict=True)]
    lessons = learn_from_scores(examples, own)
    lessons = replace(lessons, rules=without_clashes(lessons.rules, own))
    _write_into(draft, lessons, own)
    draft.set_evidence_method("scores")
    written, moves = _save(Run(owner, [output]), text := draft.text())
    new = load_knowledge(output)
    learned = Learned(new, lessons.rules, len(pairs), text, moves, lessons, b"", owner=owner)
    learned.files.extend(written)
    return learned


def learn_rules(
    masks: Sources, kb: KnowledgeSource, output: str | os.PathLike[str]
) -> LearnedRules:
    """Write `kb` to `output`, with rules by which `check` can tell the masks that are wrong.

    The masks may be images, maps or volumes, and a few of them may be wrong themselves.
    """
    seed, output = load_knowledge(kb), checked_path("output", output)
    own, draft = _own_part(seed, output.parent, only_sentences=True)
    sources = listed_masks(masks, own)
    name = str(source_path(masks) or "masks")
    owner = Owner.of("learn", map(source_path, sources), knowledge_files(seed), name=name)
    _require_writable([output], owner.reads)
    require_consistent(own)

    examples = true_masks(sources, own)
    premises = rules_borne_out(examples, own)
    rules = without_clashes(without_implied(propose_rules(examples, own), own, premises), own)
    if len(examples) < LEAST_IMAGES:
        _log.info("No rule is hard: that takes %d masks, not %d.", LEAST_IMAGES, len(examples))
    for proposal in rules:
        draft.add_rule(proposal.rule, proposal.support)
    written, moves = _save(Run(owner, [output]), text := draft.text())
    learned = LearnedRules(load_knowledge(output), rules, len(examples), text, moves, owner=owner)
    learned.files.extend(written)
    return learned


def _save(run: Run, text: str, weights: bytes = b"") -> tuple[list[Path], list[Move]]:
    """Nothing is written unless the text can be read back."""
    output = run.files[0]
    with _folder_for_now(output.parent):
        parse_knowledge(text, output)
    with running(run):
        written = list(_write(output, text, weights))
    announce(run.moves)
    return written, run.moves


def _examples(pairs: Sequence[Pair], kb: KnowledgeBase) -> Examples:
    return [partial(read_example, pair, kb) for pair in pairs]


def _own_part(
    seed: KnowledgeBase, folder: Path, only_sentences: bool = False
) -> tuple[KnowledgeBase, Draft]:
    """The seed less whatever was learned before, and a draft of that for a file in `folder`."""
    home = seed.path.parent if seed.path else Path()
    whole = knowledge_text(seed, home)
    require_every_rule(seed, whole, seed.path)
    text = without_learned(whole, only_sentences)
    if text != whole:
        _log.info("What is marked `# learned:` is learned afresh. Delete a mark to keep an edit.")
    draft = Draft(text, seed.path)
    draft.move(home, folder)
    return replace(parse_knowledge(text, seed.path), path=seed.path), draft


def _write(output: Path, text: str, weights: bytes = b"") -> Iterator[Path]:
    with atomic_write(output) as partial_text:
        partial_text.write_text(text, encoding="utf-8", newline="\n")
    yield output
    if weights:
        with atomic_write(path := output.with_suffix(".npz")) as partial_weights:
            partial_weights.write_bytes(weights)
        yield path


def _recipe(kb: KnowledgeBase, classifier: str | None, backbone: str | None) -> Recipe | None:
    """None where the knowledge base asks for other evidence. What can fail does so now."""
    require_type("classifier", classifier, str | None, "a name")
    if backbone is not None and checked_path("backbone", backbone).is_dir():
        backbone = str(Path(backbone).resolve())
    chosen = {"classifier": classifier, "backbone": backbone}
    overrides = {key: value for key, value in chosen.items() if value is not None}
    if not overrides and kb.evidence is not None and kb.evidence.name != "classifier":
        return None
    recipe = recipe_of(kb, **overrides)
    fit_options(recipe)
    if recipe.backbone is not None:
        load_backbone(recipe.backbone)
    return recipe


def _require_writable(files: list[Path], inputs: Iterable[Path]) -> None:
    """Fail before the minutes of training rather than after."""
    if files[0].suffix.lower() not in (".yaml", ".yml") or files[0].is_dir():
        raise InputError("the new knowledge base needs a file name that ends in .yaml", files[0])
    protect_inputs(files, inputs)
    for weights in filter(Path.exists, files[1:]):
        try:
            read_weights(weights)
        except InputError:
            problem = "the weights would replace this file; give the knowledge base another name"
            raise InputError(problem, weights) from None
    nearest = next(folder for folder in files[0].absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write here: {nearest} is not a writable folder", files[0])


@contextmanager
def _folder_for_now(folder: Path) -> Iterator[None]:
    """A path through `..` leads nowhere from a folder that does not exist."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for each in missing:
            with suppress(OSError):
                each.rmdir()


def _write_into(draft: Draft, lessons: Statistics, kb: KnowledgeBase) -> None:
    for name, ranges in lessons.ranges.items():
        draft.set_looks(name, ranges)
    for proposal in lessons.rules:
        draft.add_rule(proposal.rule, proposal.support)
    for matrix in lessons.matrices:
        draft.add_matrix(matrix, kb.label_names)
    draft.set_smoothing(lessons.smoothing, lessons.border_depth)
    if lessons.settle_borders != kb.settle_borders:
        draft.set_settling(lessons.settle_borders)
    if lessons.bands and not kb.bands:
        draft.set_bands(lessons.bands)
    # Rules learned beside unlabelled pixels may need them, and `verify` must know that they occur.
    if lessons.nodata is not None and not kb.ignore:
        draft.set_ignore(lessons.nodata)


def _evidence(recipe: Recipe, kb: KnowledgeBase, weights: Path) -> dict[str, object]:
    """The keys of `evidence` that change."""
    keys: dict[str, object] = {"method": "classifier", "weights": weights.name}
    if recipe.classifier != recipe_of(kb).classifier:
        keys |= {"classifier": recipe.classifier, "options": None}
    return keys | {"backbone": recipe.backbone}
