"""In how many ways can three crops cover a field? List them, count them, and see what is settled.

python examples/agrarian.py
"""

import numpy as np

from csp_iu import Scene, count, labelings, load_knowledge, possible_labels

kb = load_knowledge("agrarian")
letters = np.array([name[0].upper() for name in kb.label_names])

small = Scene.grid(4, 2)
found = [letters[labels].reshape(2, 4) for labels in labelings(small, kb)]
print(f"{len(found)} of {len(letters) ** 8:,} labellings of a 4x2 field obey the rules:")
for row in range(2):
    print(*("".join(grid[row]) for grid in found))

print("\nThe crops that its top row can hold:", possible_labels(small, kb).names[:4])
print(f"A 20x20 field has {count(Scene.grid(20, 20), kb):,} labellings.")
