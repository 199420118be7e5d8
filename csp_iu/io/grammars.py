"""Grammars as YAML files."""

from os import PathLike

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from csp_iu.io.output import atomic_write
from csp_iu.language.grammar_files import FORMAT, KEYS, bundled_grammars, load_grammar
from csp_iu.syntax import Grammar, Production

__all__ = ["bundled_grammars", "load_grammar", "write_grammar"]


def write_grammar(grammar: Grammar, path: str | PathLike[str]) -> None:
    """Write a file that `load_grammar` reads as the same grammar."""

    def right_side(production: Production) -> str:
        return " ".join(f"<{s}>" if s in grammar.alternatives else s for s in production.right)

    def on_one_line(names: tuple[str, ...]) -> CommentedSeq:
        sequence = CommentedSeq(names)
        sequence.fa.set_flow_style()
        return sequence

    productions = {
        left: {right_side(p): p.probability for p in alternatives}
        if grammar.stochastic
        else [right_side(p) for p in alternatives]
        for left, alternatives in grammar.alternatives.items()
    }
    values = FORMAT, on_one_line(grammar.classes), on_one_line(grammar.terminals), productions
    with atomic_write(path) as temporary:
        YAML().dump(dict(zip(KEYS, values, strict=True)), temporary)
