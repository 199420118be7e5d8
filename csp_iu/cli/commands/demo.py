"""`csp-iu demo`."""

from importlib.util import find_spec
from pathlib import Path
from textwrap import indent

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options, terminal
from csp_iu.cli.commands.interpret import show
from csp_iu.cli.running import run
from csp_iu.report.index import has_index


def command(folder: options.Folder = options.DEFAULT_FOLDER, as_json: options.Json = False) -> None:
    """Interpret a real photo, end to end."""
    from csp_iu.batch.inputs import Inputs
    from csp_iu.tasks.interpretation import interpretation_endings

    kb = csp_iu.load_knowledge("lakeside")
    assert kb.path is not None
    terminal.say(
        "Interpreting china.jpg (by danielbuechele, CC BY 2.0) with this knowledge base:\n\n"
        f"{indent(kb.path.read_text(encoding='utf-8'), '  ')}\n"
        "For a photo of your own: csp-iu interpret PHOTO -k outdoor\n",
        stderr=True,
    )
    inputs = Inputs("china.jpg", "china", "scene", _sample_photo(), kbs=[kb])
    outputs = inputs.outputs(folder, interpretation_endings(1, with_thumbnail=has_index(folder)))
    run([Job("interpret", inputs, csp_iu.interpret, show, outputs, has_card=True)], as_json)


def _sample_photo() -> Path:
    """scikit-learn ships it. Finding the file saves importing that library."""
    spec = find_spec("sklearn")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "datasets" / "images" / "china.jpg"
