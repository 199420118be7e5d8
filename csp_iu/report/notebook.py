"""A result as Jupyter shows it: a picture and a table, with no script."""

from csp_iu.report.interpretation import legend
from csp_iu.report.pages import data_url, render
from csp_iu.report.pictures import painted
from csp_iu.tasks.result import Interpretation


def cell_output(result: Interpretation) -> str:
    picture, raster = None, result.problem.graph.raster
    if result.position_map is not None and result.position_map.ndim == 2:
        drawn = painted(result.position_map, result.problem.kb, raster)
        picture = data_url(drawn, lossless=raster is None)
    rows = [] if result.labels is None else legend(result.problem, result.labels)
    return render("notebook.html", result=result, picture=picture, legend=rows)
