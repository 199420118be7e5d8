"""The features that a knowledge base derives, and those that it needs from a scene."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from csp_iu import limits
from csp_iu.errors import unknown
from csp_iu.language.expressions import Expression
from csp_iu.language.knowledge import KnowledgeBase, PartModel
from csp_iu.language.source import Source

_Use = tuple[str, Source]


def in_order_of_use(formulas: Mapping[str, Expression]) -> dict[str, Expression]:
    """Derived features, each after those that it uses. Cycles are refused."""
    uses = {name: sorted(formula.features & formulas.keys()) for name, formula in formulas.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        problem = f"a feature cannot depend on itself: {' uses '.join(cycle)}"
        raise formulas[cycle[0]].source.error(problem) from None
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = 1 + max((depths[used] for used in uses[name]), default=0)
        source = formulas[name].source
        limits.EXPRESSION_DEPTH.check(depths[name], source.file, source.line)
    return {name: formulas[name] for name in order}


def used_features(
    knowledge: KnowledgeBase, *, looks: bool = True, model: PartModel | None = None
) -> frozenset[str]:
    """The features that the rules and, with `looks`, the looks need from a scene.

    A derived feature counts as those that it is made from. A `model` takes the rules' place.
    """
    return frozenset(name for name, _ in _measured(knowledge, _uses(knowledge, looks, model)))


def underived(knowledge: KnowledgeBase, names: Iterable[str]) -> set[str]:
    """These names, with each derived feature replaced by those that it is made from."""
    return {
        name for name, _ in _looked_through(knowledge, ((name, Source(name)) for name in names))
    }


def check_features(
    knowledge: KnowledgeBase,
    available: Collection[str],
    *,
    looks: bool = True,
    model: PartModel | None = None,
    withheld: Mapping[str, str] | None = None,
) -> None:
    """Refuse a feature that is needed but neither derived nor `available`.

    Without `looks`, as for a mask, only what the rules need is checked. With them, every derived
    feature is, since the region table lists them all. `withheld` has the reason why the scene
    lacks each of some features that are no misspellings.
    """
    derived = [(name, formula.source) for name, formula in knowledge.features.items() if looks]
    for name, source in _measured(knowledge, [*_uses(knowledge, looks, model), *derived]):
        if name not in available:
            reason = (withheld or {}).get(name)
            raise source.error(
                reason or unknown("feature", name, [*available, *knowledge.features])
            )


def check_spelling(knowledge: KnowledgeBase, columns: Collection[str]) -> None:
    """A table may lack the features of looks, but not give them in another letter case."""
    by_folded = {name.casefold(): name for name in columns}
    for name, source in _measured(knowledge, _uses(knowledge, True, None)):
        if name not in columns and name.casefold() in by_folded:
            raise source.error(unknown("feature", name, columns))


def _uses(knowledge: KnowledgeBase, looks: bool, model: PartModel | None) -> Iterator[_Use]:
    for label in knowledge.labels if looks else ():
        for look in label.looks:
            yield from ((each.feature, each.source) for each in look.ranges)
            yield from _uses_in(look.where)
    for between in model.relations if model else ():
        yield from _uses_in(between.relation.condition)
    for rule in () if model else knowledge.rules:
        for condition in rule.shape.conditions:
            yield from _uses_in(condition)


def _uses_in(expression: Expression | None) -> list[_Use]:
    return [(name, expression.source) for name in sorted(expression.features)] if expression else []


def _measured(knowledge: KnowledgeBase, uses: Iterable[_Use]) -> Iterator[_Use]:
    """The first use of each feature that the scene must supply."""
    return (use for use in _looked_through(knowledge, uses) if use[0] not in knowledge.measures)


def _looked_through(knowledge: KnowledgeBase, uses: Iterable[_Use]) -> Iterator[_Use]:
    """The first use of each feature that is not derived, looking through those that are."""
    seen = set()
    pending = list(uses)[::-1]
    while pending:
        name, source = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        if name in knowledge.features:
            pending += _uses_in(knowledge.features[name])[::-1]
        else:
            yield name, source
