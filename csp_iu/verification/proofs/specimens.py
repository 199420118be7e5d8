"""Statements about single objects: that none passes some tests, or that one does.

An object that must exist is given a *specimen*, its Skolem constant: a flag for each test. All that
is forbidden is then forbidden to every specimen of the same labels. Tests that exclude each other
are learnt from failed solutions, as in lazy SMT.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from csp_iu.budget import Budget
from csp_iu.language import Bound
from csp_iu.verification.proofs.abstraction import Abstraction, Labels, Variable
from csp_iu.verification.proofs.object_tests import ObjectTests, as_atom
from csp_iu.verification.subsets import minimal_conflict

Tests = tuple[Bound, ...]


class _Specimen(NamedTuple):
    """`flags` says whether it passes each atom. It is known to pass `tests`, if it exists."""

    exists: Variable
    tests: Tests
    flags: dict[Bound, Variable]

    def passes(self, test: Bound) -> Variable:
        atom, truth = as_atom(test)
        return self.flags[atom] if truth else ~self.flags[atom]


class _Ban(NamedTuple):
    tests: Tests
    when: Sequence[Variable]


class Specimens:
    """Labels here are those of one subject, whose touching regions make one object."""

    def __init__(self, scene: Abstraction, theory: ObjectTests) -> None:
        self._scene, self._theory = scene, theory
        self._specimens: dict[Labels, dict[frozenset[Bound], _Specimen]] = defaultdict(dict)
        self._bans: dict[Labels, list[_Ban]] = defaultdict(list)

    def exists(self, labels: Labels, tests: Iterable[Bound] = ()) -> Variable:
        """Whether some object of these labels passes all the tests."""
        tests, known = tuple(tests), self._specimens[labels]
        if (key := frozenset(tests)) not in known:
            present = self._scene.any_present(labels)
            exists = self._scene.flag(present) if tests else present
            known[key] = specimen = _Specimen(exists, tests, defaultdict(self._scene.flag))
            self._scene.model.add_bool_and(map(specimen.passes, tests)).only_enforce_if(exists)
            for ban in self._bans[labels]:
                self._apply(ban, specimen)
            if tests:
                self.forbid(labels, tests, ~exists)
        return known[key].exists

    def forbid(self, labels: Labels, tests: Iterable[Bound], *when: Variable) -> None:
        """Where the flags hold, no object of these labels passes all the tests."""
        self.exists(labels)
        self._bans[labels].append(ban := _Ban(tuple(tests), when))
        for specimen in self._specimens[labels].values():
            self._apply(ban, specimen)

    def atoms(self) -> list[tuple[Labels, Bound]]:
        """Each lower bound that has been spoken of, with the labels that it was said of."""
        said = ((labels, ban.tests) for labels, bans in self._bans.items() for ban in bans)
        return list(dict.fromkeys((a, as_atom(test)[0]) for a, tests in said for test in tests))

    def refine(self, is_true: Callable[[Variable], bool], budget: Budget) -> bool:
        """Rule out each impossible specimen in a solution. Return whether there was any."""
        lemmas: dict[tuple[Labels, frozenset[Bound]], Tests] = {}
        for labels, specimens in self._specimens.items():
            bans = [ban for ban in self._bans[labels] if all(map(is_true, ban.when))]
            for specimen in specimens.values():
                if is_true(specimen.exists) and not budget.spent:
                    tests = _relied_on(specimen, bans, is_true)
                    if conflict := minimal_conflict(tests, self._theory.are_exclusive, budget):
                        lemmas[labels, frozenset(conflict.items)] = conflict.items
        for (labels, _), exclusive in lemmas.items():
            for specimen in self._specimens[labels].values():
                self._apply(_Ban(exclusive, ()), specimen)
        return bool(lemmas)

    def _apply(self, ban: _Ban, specimen: _Specimen) -> None:
        failures = [~specimen.passes(test) for test in ban.tests]
        self._scene.model.add_bool_or(failures).only_enforce_if(specimen.exists, *ban.when)


def _relied_on(
    specimen: _Specimen, bans: Sequence[_Ban], is_true: Callable[[Variable], bool]
) -> list[Bound]:
    """Enough of a specimen's tests to escape the bans. The solver chose the rest for no reason."""
    escapes = (
        next(test.negation for test in ban.tests if not is_true(specimen.passes(test)))
        for ban in bans
    )
    return list(dict.fromkeys([*specimen.tests, *escapes]))
