import subprocess
import sys


def test_help_waits_for_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "csp_iu", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pydantic", "PIL"}
