"""The command line. A command has its options and its display, and calls a public function.

Modules here import the rest of csp-iu only inside commands, so that `--help` is quick.
"""

from csp_iu.cli.app import main

__all__ = ["main"]
