"""`csp-iu demo`."""

from importlib.util import find_spec
from pathlib import Path
from textwrap import indent

from csp_iu.cli import options, terminal
from csp_iu.cli.commands.interpret import show


def command(folder: options.Folder = options.DEFAULT_FOLDER, as_json: options.Json = False) -> None:
    """Interpret a real photo, end to end."""
    from csp_iu.batch.index import has_index
    from csp_iu.batch.jobs.interpret import InterpretJob
    from csp_iu.batch.sources import SceneSource
    from csp_iu.language import load_knowledge

    kb = load_knowledge("lakeside")
    assert kb.path is not None
    terminal.say(
        "Interpreting china.jpg (by danielbuechele, CC BY 2.0) with this knowledge base:\n\n"
        f"{indent(kb.path.read_text(encoding='utf-8'), '  ')}\n"
        "For a photo of your own: csp-iu interpret PHOTO -k outdoor\n",
        stderr=True,
    )
    source = SceneSource("china.jpg", "china", image=_sample_photo())
    job = InterpretJob(
        source, kb, folder, options.DEFAULT_SECONDS, with_thumbnail=has_index(folder)
    )
    terminal.run([job], show, as_json)


def _sample_photo() -> Path:
    """scikit-learn ships it. Finding the file saves importing that library."""
    spec = find_spec("sklearn")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "datasets" / "images" / "china.jpg"
