"""The reference pages name all that the code has, and nothing that it lacks."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest
from typer.main import get_command

import csp_iu
from csp_iu.cli.app import app
from csp_iu.language import bundled_names
from csp_iu.scene import FEATURES
from tests.docs.pages import DOCS, read, section

PACKAGE = Path(csp_iu.__file__).parent
COMMANDS = get_command(app).commands
SHARED = {
    "--json",
    "--crs",
    "--exif",
    "--palette",
    "--spacing",
    "--orientation",
    "--class-field",
    "--scores-are",
    "--segments-are",
}
EXPORTS = re.findall(r" as (\w+)", read(PACKAGE / "__init__.pyi"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_usage_has_its_options(name):
    _, fence, rest = section(DOCS / "cli.md", name).partition("```")
    assert fence, f"the section on {name} in docs/cli.md needs its usage, in a fenced block"
    usage = rest.partition("```")[0]
    options = (each for each in COMMANDS[name].params if each.param_type_name == "option")
    expected = {min(each.opts, key=len) for each in options} - SHARED
    assert set(re.findall(r"(?<!\w)--?[a-z][a-z-]*", usage)) == expected


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_described(name):
    ending = "(" if inspect.isfunction(getattr(csp_iu, name)) else "`"
    assert f"`{name}{ending}" in read(DOCS / "api.md")


def test_signatures_are_the_real_ones():
    shown = dict(re.findall(r"^\| `([\w.]+)(\(.*?\))` \|", read(DOCS / "api.md"), re.MULTILINE))
    exported = {name: text for name, text in shown.items() if name.split(".")[0] in EXPORTS}
    assert "interpret" in exported
    assert exported == {name: signature_of(name) for name in exported}


def signature_of(name):
    parameters = inspect.signature(pkgutil.resolve_name(f"csp_iu:{name}")).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def test_the_language_has_each_key_feature_and_bundled_name():
    keys = json.loads(read(DOCS / "knowledge.schema.json"))["properties"]
    named = set(re.findall(r"`([\w-]+)`", read(DOCS / "language.md")))
    assert {*keys, *FEATURES, *bundled_names()} - named == set()


@pytest.mark.parametrize("title", ["Sentences", "Rules about time"])
def test_the_sentences_are_read(title):
    table = section(DOCS / "language.md", title).partition("\n### ")[0]
    sentences = re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE)
    known = {"labels": ["one", "two", "B", "C"], "groups": {"A": ["one", "two"]}}
    assert len(csp_iu.add_rules(known, sentences).rules) == len(sentences) > 0


def test_the_table_of_limits_has_each_value():
    calls = (re.findall(r"\bLimit\(\s*([\d_]+),", read(path)) for path in PACKAGE.rglob("*.py"))
    stated = [int(value) for values in calls for value in values]
    cells = re.findall(r"\| ([\d,]+) \|", section(DOCS / "limits.md", "What is refused"))
    assert sorted(int(cell.replace(",", "")) for cell in cells) == sorted(stated)
