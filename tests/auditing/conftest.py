from pathlib import Path

import pytest

from tests.auditing.streets import RULES


@pytest.fixture(autouse=True)
def _rules(run_cli):
    Path("kb.yaml").write_text(RULES)
