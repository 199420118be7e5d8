"""Results as Jupyter shows them: a picture and a table, with no script."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL.Image import Image

from csp_iu.judge import Violation
from csp_iu.report.pages import data_url, render
from csp_iu.report.pictures import painted
from csp_iu.report.scene_page import legend
from csp_iu.report.volumes import Study, interpretation_study, sheet

if TYPE_CHECKING:
    from csp_iu.tasks.interpretation import Interpretation

_CLOSE_UPS = 1  # A cell should fit on a screen.


def interpretation_cell(result: "Interpretation") -> str:
    picture, graph = None, result.problem.graph
    if graph.geometry.is_volume:
        picture = data_url(sheet(interpretation_study(result), _CLOSE_UPS), lossless=True)
    elif result.position_map is not None and result.position_map.ndim == 2:
        drawn = painted(result.position_map, result.problem.kb, graph.raster)
        picture = data_url(drawn, lossless=graph.raster is None)
    rows = [] if result.labels is None else legend(result.problem, result.labels)
    return render("notebook.html", result=result, picture=picture, legend=rows)


def mask_cell(
    status: str,
    violations: Sequence[Violation],
    shown: Image | Study | None,
    changed: int | None = None,
) -> str:
    picture = sheet(shown, _CLOSE_UPS) if isinstance(shown, Study) else shown
    return render(
        "mask_cell.html",
        status=status,
        is_volume=isinstance(shown, Study),
        changed=changed,
        picture=picture and data_url(picture, lossless=True),
        broken=Counter(violation.rule for violation in violations),
    )
