"""The manual's pages, read as Markdown."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(DOCS.glob("*.md"))]
GUIDES = [DOCS / f"{name}.md" for name in ("audit", "maps", "volumes", "labelling", "teaching")]


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def run(self, namespace):
        """Run as Python, with the page's own line numbers in a traceback."""
        exec(compile("\n" * self.line + self.text, self.page, "exec"), namespace)

    def save_if_named(self):
        """A YAML block that starts with `# NAME.yaml` is a file that later blocks use."""
        if named := re.match(r"# (\S+\.yaml)\n", self.text):
            Path(named[1]).write_text(self.text, encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def read(page):
    return page.read_text(encoding="utf-8")


def _tokens(page):
    return MarkdownIt().enable("table").parse(read(page))


def blocks(page, *languages):
    fences = (each for each in _tokens(page) if each.type == "fence" and each.info in languages)
    return [Block(page, each.map[0] + 1, each.info, each.content) for each in fences]


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [target for each in inline if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (
        tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def section(page, title):
    _, heading, rest = read(page).partition(f"\n## {title}\n")
    assert heading, f"{name_of(page)} needs a section '## {title}'"
    return rest.split("\n## ")[0]
