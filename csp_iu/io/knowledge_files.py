"""Knowledge bases as YAML files."""

from os import PathLike
from pathlib import Path

from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write
from csp_iu.language.loading import KnowledgeSource, load_knowledge
from csp_iu.language.writing import knowledge_text, require_every_rule


def save_knowledge(kb: KnowledgeSource, path: str | PathLike[str]) -> None:
    """Write a file that `load_knowledge` reads as the same knowledge base.

    Comments are kept, and paths to weights, grammars and the parent still lead to them.
    """
    kb = load_knowledge(kb)
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"a knowledge base needs a file name that ends in .yaml, not {path!r}")
    text = knowledge_text(kb, Path(path).parent)
    with atomic_write(path) as partial:
        require_every_rule(kb, text, path)
        partial.write_text(text, encoding="utf-8", newline="\n")
