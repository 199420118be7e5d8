"""Several checks together: which masks are the worst, and a baseline that accepts them all."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from csp_iu.auditing.baseline import Acceptance, Baseline
from csp_iu.auditing.severity import Peers, mask_severity, share_of
from csp_iu.errors import InputError, require_type
from csp_iu.io.baselines import read_baseline, write_baseline
from csp_iu.io.paths import checked_path
from csp_iu.language import Rule
from csp_iu.tasks.check import Check
from csp_iu.tasks.results import Record


def audit(checks: Iterable[Check]) -> list[Check]:
    """The same verdicts, the worst first, with the severities that they have among each other."""
    checks = _listed(checks)
    peers = Peers(each.worst for each in checks)
    return sorted((each.among(peers) for each in checks), key=lambda each: -each.severity)


def record_among(record: Record, peers: Peers, rules: Sequence[Rule]) -> Record:
    """`Check.among`, for a check of which only the record is left."""
    weights = {(rule.source.text, rule.source.line): rule.weight for rule in rules}
    found = []
    for each in record["violations"]:
        weight, share = weights[each["rule"], each["line"]], share_of(each["size"], record["area"])
        found.append(each | {"severity": peers.severity(each["rule"], weight, share)})
    severity = mask_severity((each["rule"], each["severity"]) for each in found)
    return record | {"severity": severity, "violations": found}


def save_baseline(checks: Iterable[Check], path: str | PathLike[str]) -> Path:
    """Accept every violation of these masks. What the file says of other masks stays."""
    checks = _listed(checks)
    masks = {
        each.owner.name: list(map(Acceptance.of, [*each.violations, *each.accepted]))
        for each in checks
    }
    if len(masks) < len(checks):
        raise InputError("a baseline knows masks by their paths, and two of these share one")
    return accept(masks, checked_path("path", path))


def accept(masks: Mapping[str, Sequence[Acceptance]], path: Path) -> Path:
    before = read_baseline(path) if path.exists() else Baseline(path.parent)
    return write_baseline(path, before.updated(masks))


def _listed(checks: Iterable[Check]) -> list[Check]:
    require_type("checks", checks, Iterable, "a list of what `check` returns")
    listed = list(checks)
    for each in listed:
        require_type("each of checks", each, Check, "what `check` returns")
    return listed
