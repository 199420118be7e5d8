"""Run every speed benchmark, one after another, each with its peers in the same run.

    python -m benchmarks DATA [NAME ...]

docs/benchmarks.md says what DATA holds. Leave the machine otherwise idle.
"""

import subprocess
import sys

SPEED = (
    "optimum",
    "pixel_grids",
    "object_rules",
    "hard_rules",
    "enumeration",
    "counting",
    "features",
    "end_to_end",
    "masks",
    "volumes",
    "series",
    "score",
    "growth",
    "scale",
)

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for name in sys.argv[2:] or SPEED:
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", sys.argv[1]], check=True)
