"""Why a region does not admit a label."""

from dataclasses import replace
from pathlib import Path

from csp_iu.evidence import failed_tests
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, Source


def veto_reasons(context: RuleContext, region: int, label: int) -> list[str]:
    """For each of a label's looks, the tests that a region fails, with its measured values."""
    kb = context.kb
    return [
        "; ".join(str(replace(test, source=_shortened(test.source, kb))) for test in look)
        for look in failed_tests(context.features, kb.labels[label], region)
        if look
    ]


def _shortened(source: Source, kb: KnowledgeBase) -> Source:
    """Only an inherited test needs its file named."""
    if source.file is None or Path(source.file) == kb.path:
        return replace(source, file=None)
    return replace(source, file=Path(source.file).name)
