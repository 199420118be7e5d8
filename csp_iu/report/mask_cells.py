"""The results of `check` and `repair` as Jupyter shows them: a picture and a table of rules."""

from collections import Counter

from csp_iu.report.masks import changes_picture, violations_picture
from csp_iu.report.pages import data_url, render
from csp_iu.tasks.check import Check
from csp_iu.tasks.repair import Repair


def check_cell(verdict: Check) -> str:
    is_planar = verdict.context.graph.geometry.ndim == 2
    return render(
        "mask_cell.html",
        status="valid" if verdict.passed else "invalid",
        changed=None,
        picture=data_url(violations_picture(verdict), lossless=True) if is_planar else None,
        broken=Counter(violation.rule for violation in verdict.violations),
    )


def repair_cell(result: Repair) -> str:
    picture = changes_picture(result)
    return render(
        "mask_cell.html",
        status=result.status,
        changed=None if result.after is None else result.changed_pixels,
        picture=picture and data_url(picture, lossless=True),
        broken=Counter(violation.rule for violation in result.violations),
    )
