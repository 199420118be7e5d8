"""Every Python block runs, and every YAML block is read."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import csp_iu
from tests.docs.pages import DOCS, GUIDES, PAGES, blocks, name_of, read

# The guides' Python blocks depend on their commands, and have a test of their own.
OTHER_PAGES = [page for page in PAGES if page not in GUIDES]
YAML_BLOCKS = [block for page in PAGES for block in blocks(page, "yaml")]


@pytest.mark.parametrize(
    "page", [page for page in OTHER_PAGES if blocks(page, "python")], ids=name_of
)
def test_python_blocks(page, samples):
    namespace = {}
    for block in blocks(page, "python", "yaml"):
        if block.language == "python":
            block.run(namespace)
        else:
            block.save_if_named()


@pytest.mark.parametrize("block", YAML_BLOCKS, ids=lambda block: f"{block.page.name}:{block.line}")
def test_yaml_block(block, samples):
    for each in blocks(block.page, "yaml"):  # It may extend one of these.
        each.save_if_named()
    keys = YAML(typ="safe").load(block.text)
    (path := Path("block.yaml")).write_text(block.text, encoding="utf-8")
    if "labels" in keys or "extend" in keys:
        assert csp_iu.load_knowledge(path).labels
    elif "productions" in keys:
        assert csp_iu.parse(path, keys["terminals"][:1]).symbols
    elif "regions" in keys:
        assert len(csp_iu.Scene.from_file(path).graph) == len(keys["regions"])
    else:  # A part of a knowledge base.
        assert set(keys) <= set(json.loads(read(DOCS / "knowledge.schema.json"))["properties"])
