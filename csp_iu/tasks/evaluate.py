"""How well a knowledge base labels images, and how much each of its parts adds."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget, progress
from csp_iu.errors import InputError
from csp_iu.evidence import require_bands
from csp_iu.grounding import ground
from csp_iu.io.paths import source_path
from csp_iu.io.runs.owner import Owner, knowledge_files
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import KnowledgeBase, KnowledgeSource, load_knowledge
from csp_iu.metrics import Agreement, region_confusion, truth_histogram
from csp_iu.problem import Problem, Scene, prepare_regions
from csp_iu.problem.fitting import settled
from csp_iu.problem.looks import has_looks
from csp_iu.problem.pairs import Sources, is_same_file, listed, paired, paths_read
from csp_iu.problem.truth import is_finished_mask, read_example, with_labels
from csp_iu.tasks.interpret import label_problem
from csp_iu.tasks.interpretation import Interpretation
from csp_iu.tasks.results import Exit, Record, Result

# `smoothing` and `rules` are the optimum with that part alone added to the evidence.
METHODS = ("evidence", "smoothing", "rules", "relaxation", "optimal")

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Score:
    """One method over all the images. An image that it gives no labelling counts as all wrong."""

    confusion: Ints  # pixels, with a row for each true label and a column for each given one
    missed: Ints  # the pixels of each true label in images with no labelling
    right: list[int] = field(default_factory=list)  # pixels, for each image
    violations: Counter[str] = field(default_factory=Counter)  # places, for each hard rule
    unlawful_images: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    is_final: bool = True  # no search was cut short

    @property
    def agreement(self) -> Agreement:
        return Agreement.of(self.confusion, self.missed)

    @property
    def accuracy(self) -> float:
        return self.agreement.accuracy

    @property
    def mean_iou(self) -> float:
        return self.agreement.mean_iou

    def add(self, result: Interpretation, truth: Ints, context: RuleContext) -> None:
        self.statuses[result.status.value] += 1
        self.seconds.append(result.seconds)
        self.is_final &= result.search_is_final
        if result.labels is None:
            self.missed += truth.sum(axis=0)
            self.right.append(0)
            return
        confusion = region_confusion(truth, result.labels)
        self.confusion += confusion
        self.right.append(int(confusion.trace()))
        places: Counter[str] = Counter()
        for rule in context.kb.rules:
            if rule.is_hard:
                places[rule.source.text] += len(offences_against(context, rule, result.labels))
        self.violations += places
        self.unlawful_images += places.total() > 0


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    """`ceiling` is the best accuracy that any labelling of the regions could have."""

    labels: list[str]
    methods: dict[str, Score]
    ceiling: float

    @property
    def images(self) -> int:
        return len(self.methods["optimal"].right)

    @property
    def accuracy(self) -> float:
        """The optimum's share of the labelled pixels that are right."""
        return self.methods["optimal"].accuracy

    def worse(self, method: str) -> float:
        """The share of the images where a method is less accurate than the evidence alone."""
        return float(np.less(self.methods[method].right, self.methods["evidence"].right).mean())

    @property
    def exit_status(self) -> Exit:
        return max(map(Exit.of, self.methods["optimal"].statuses))

    @property
    def is_final(self) -> bool:
        return all(score.is_final for score in self.methods.values())

    def record(self) -> Record:
        return {
            "images": self.images,
            "labels": self.labels,
            **self._figures("optimal"),
            "ceiling": self.ceiling,
            "methods": [{"name": name, **self._figures(name)} for name in self.methods],
        }

    def _figures(self, method: str) -> Record:
        score = self.methods[method]
        return {
            "accuracy": score.accuracy,
            "mean_iou": score.mean_iou,
            "worse": self.worse(method),
            "unlawful_images": score.unlawful_images,
            "broken_rules": [{"rule": rule, "places": n} for rule, n in score.violations.items()],
            "statuses": score.statuses,
            "median_seconds": median(score.seconds),
            "confusion": score.confusion,
        }


def evaluate(
    images: Sources | Scene,
    masks: Sources,
    kb: KnowledgeSource,
    *,
    segments: Sources | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Evaluation:
    """Score each of `METHODS` against the masks. The time limit is for each image and method.

    `segments` are the regions, in place of the segmenter's.
    """
    kb = load_knowledge(kb)
    if kb.is_for_scores:
        advice = "run `interpret --scores` with it, and then `score` on the results"
        raise InputError(f"this knowledge base is made for your own scores; {advice}", kb.path)
    if not isinstance(images, Scene):
        _require_images(images, masks, kb)
    pairs = with_labels(paired(images, masks, segments), kb)
    title = str(source_path(images) or "images")
    owner = Owner.of("evaluate", paths_read(pairs), knowledge_files(kb), name=title)
    count = len(kb.labels)
    methods = {
        name: Score(np.zeros((count, count), np.int64), np.zeros(count, np.int64))
        for name in METHODS
    }
    attainable = labelled = 0
    for number, pair in enumerate(pairs, 1):
        progress.info("image %d of %d", number, len(pairs))
        example = read_example(pair, kb)
        try:
            require_bands(kb, example.graph)
            problem = prepare_regions(Scene(name=example.name), owner, example.graph, kb)
        except InputError as error:
            raise (error if error.file else InputError(error.problem, example.name)) from None
        results, truth = _results(problem, time_limit, not example.has_regions), example.truth
        for name, result in zip(METHODS, results, strict=True):
            if result.interrupted:
                raise KeyboardInterrupt
            context = problem.context
            if result.problem.graph is not problem.graph:  # The optimum's borders were settled.
                context = result.problem.context
                truth = truth_histogram(context.graph, example.mask, count)
            methods[name].add(result, truth, context)
        attainable += int(truth.max(axis=1).sum())
        labelled += int(truth.sum())
    if not labelled:
        raise InputError("the masks label no pixel; check the labels' values and `ignore`")
    return Evaluation(kb.label_names, methods, attainable / labelled, owner=owner)


def _require_images(images: Sources, masks: Sources, kb: KnowledgeBase) -> None:
    """Masks may serve as images on purpose, but only where there is evidence to read them by."""
    if not any(is_finished_mask(first, kb) for first in listed(images)[:1]):
        return
    advice = "`evaluate` labels images afresh; to measure finished masks, use `csp-iu score`"
    if is_same_file(images, masks) or not (has_looks(kb) or kb.evidence):
        raise InputError(f"this holds labels, and is no image. {advice}", source_path(images))
    _log.warning("%s seems to hold labels. %s.", source_path(images) or "The first image", advice)


def _results(problem: Problem, time_limit: float | None, may_cut: bool) -> Iterator[Interpretation]:
    kb = problem.kb
    yield label_problem(problem, Budget(time_limit), "plan")
    for part in (replace(kb, rules=()), replace(kb, smoothing=0.0)):
        yield label_problem(_under(problem, part), Budget(time_limit))
    yield label_problem(problem, Budget(time_limit), "relaxation")
    budget = Budget(time_limit)
    yield label_problem(settled(problem, budget) if may_cut else problem, budget)


def _under(problem: Problem, kb: KnowledgeBase) -> Problem:
    context = RuleContext(problem.graph, kb)
    return replace(problem, model=ground(context, problem.costs, problem.evidence.admitted))
