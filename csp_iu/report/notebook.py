"""Results as Jupyter shows them: a picture and a table, with no script."""

from collections import Counter
from typing import TYPE_CHECKING

from PIL.Image import Image

from csp_iu.judge import Violation
from csp_iu.report.pages import data_url, render
from csp_iu.report.pictures import painted
from csp_iu.report.scene_page import legend

if TYPE_CHECKING:
    from csp_iu.tasks.interpretation import Interpretation


def interpretation_cell(result: "Interpretation") -> str:
    picture, raster = None, result.problem.graph.raster
    if result.position_map is not None and result.position_map.ndim == 2:
        drawn = painted(result.position_map, result.problem.kb, raster)
        picture = data_url(drawn, lossless=raster is None)
    rows = [] if result.labels is None else legend(result.problem, result.labels)
    return render("notebook.html", result=result, picture=picture, legend=rows)


def mask_cell(
    status: str, violations: list[Violation], picture: Image | None, changed: int | None = None
) -> str:
    return render(
        "mask_cell.html",
        status=status,
        changed=changed,
        picture=picture and data_url(picture, lossless=True),
        broken=Counter(violation.rule for violation in violations),
    )
