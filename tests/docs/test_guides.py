"""Follow each guide in an empty folder, and get what it shows."""

import doctest
import re
import shlex

import pytest

from tests.docs.pages import GUIDES, blocks, name_of

DURATION = r"[\d.]+ m?s$"
FIGURES = r" *(\d[\d,]*(\.\d+)?|#+)"
# A classifier's last digits differ between processors.
INEXACT = ("demo", "learn", "evaluate")


@pytest.mark.parametrize("guide", GUIDES, ids=name_of)
def test_guide(guide, run_cli):
    namespace = {}
    for block in blocks(guide, "python", "yaml", "console"):
        if block.language == "python":
            block.run(namespace)
        elif block.language == "yaml":
            block.save_if_named()
        else:
            for step in block.text.split("$ csp-iu ")[1:]:
                command, shown = step.split("\n", 1)
                run = run_cli(*shlex.split(command))
                assert run.status in (0, 1), run.err
                assert matches(steady(shown, command), steady(run.out, command)), run.out


def matches(shown, printed):
    """In a guide, three dots stand for any text."""
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)


def steady(output, command):
    output = re.sub(DURATION, "", output.replace("\\", "/"), flags=re.MULTILINE)
    return re.sub(FIGURES, "", output) if command.startswith(INEXACT) else output
