"""Baselines as JSON Lines: a line for each accepted violation, in an order that diffs well."""

import json
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from csp_iu.auditing.baseline import Acceptance, Baseline
from csp_iu.errors import InputError
from csp_iu.io.json_files import parsed_json, read_json_text, validated
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import reading


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    mask: str
    rule: str
    at: tuple[int, ...] | None = None
    size: NonNegativeInt
    objects: NonNegativeInt | None = None


def read_baseline(path: Path) -> Baseline:
    baseline = defaultdict(list)
    with reading(path):
        for number, text in enumerate(read_json_text(path).split("\n"), 1):
            if text.strip():
                line = _line(text, number)
                baseline[line.mask].append(Acceptance(line.rule, line.size, line.at, line.objects))
    return Baseline(path.parent, dict(baseline))


def _line(text: str, number: int) -> _Line:
    try:
        return validated(_Line, parsed_json(text), "this line")
    except InputError as error:
        raise InputError(f"this is no baseline: {error.problem}", line=number) from None


def write_baseline(path: Path, baseline: Baseline) -> Path:
    lines = []
    for mask, accepted in sorted(baseline.entries.items()):
        for each in sorted(accepted, key=lambda each: (each.rule, each.at or (), each.size)):
            keys = {"mask": mask, "rule": each.rule, "at": each.at, **vars(each)}
            given = {key: value for key, value in keys.items() if value is not None}
            lines.append(json.dumps(given, ensure_ascii=False) + "\n")
    with atomic_write(path) as partial:
        # A file name that is no Unicode is escaped as JSON would escape it.
        partial.write_text("".join(lines), "utf-8", "backslashreplace", newline="\n")
    return path
