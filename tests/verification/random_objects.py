"""Random sentences on whole objects, with limits near those that small scenes reach."""

SETS = ["a1", "a1", "b1", "b1", "c1", "ab", "b1 or c1"]
SIGNS = [">=", "<=", ">", "<"]
AMOUNTS = {
    "area": ["1", "2", "4", "6.5", "9", "25%", "50%", "400 m2", "900 m2"],
    "thickness": ["1", "1.2", "2", "3", "20 m"],
    "length": ["1", "2", "2.5", "4", "20 m", "30 m"],
    "width": ["0.5", "1", "1 px", "2 px", "3 px", "20 m", "height"],
    "height": ["0.5", "100%", "1 px", "2 px", "3 px", "30 m", "2 * width"],
    "elongation": ["1", "1.5", "2"],
    "rectangularity": ["0.7", "1"],
    "solidity": ["0.8", "1"],
    "perimeter": ["4", "8", "12"],
    "holes": ["0", "0.5", "1"],
    "top": ["0", "0.3", "1 px"],
    "bottom": ["0.5", "1"],
    "y": ["0.5", "50%"],
    "holes / holes": ["0", "1"],
}
RELATIONS = [
    *("touches", "touches", "beside", "nears", "directly above", "mostly below"),
    *("anywhere above", "anywhere left of", "within 2 px of", "within 1 px of"),
    *("centred above", "centred below", "centred left of"),
]
EDGES = ["edge", "top edge", "bottom edge", "left edge"]
BOUNDS = ["at least", "at most", "exactly"]
FORMS = [
    *["every {objects} has {condition}"] * 5,
    *["{objects} always {relation} {targets}", "{objects} never {relation} {targets}"] * 3,
    *["every {objects} {relation} {bound} {number} {targets}", "{total}"] * 3,
    "every object has {condition}",
    "every {objects} has border with {labels} {sign} {share}",
    "{objects} only {relation} {targets}",
    "{objects} {relation} {objects2} only if a.area > b.area",
    "{objects} {often} touches {edge}",
    "only {objects} touches {edge}",
    "{objects} {often} inside {objects2}",
    "{objects} always contains {objects2}",
    "{objects} {often} within 2 px of {objects2} towards {bearing} degrees",
    "{objects} is nowhere thinner than {side}",
    "{objects} lines up in rows",
    "{objects} is equal in area",
    "a1 with {condition} becomes c1",
    "{order} in order from {way}",
    *["if {total} then {total2}"] * 2,
]


def object_sentence(rng, more_relations=()):
    def pick(choices):
        return choices[rng.integers(len(choices))]

    def comparison():
        name = pick(["area", *AMOUNTS])
        return f"{name} {pick(SIGNS)} {pick(AMOUNTS[name])}"

    def condition():
        joined = ["{} and {}", "{} or {}", "not {}"]
        return pick(["{}"] * 5 + joined).format(comparison(), comparison())

    def objects():
        border = f"{{}} with border with {pick(SETS)} {pick(SIGNS)} {pick(['0%', '50%', '100%'])}"
        filtered = [f"{{}} with {condition()}"] * 2 + ["inner {}", border]
        return pick(["{}"] * 5 + filtered).format(pick(SETS))

    def total():
        cover = f"{objects()} covers {pick(SIGNS)} {pick(['0', *AMOUNTS['area']])}"
        return pick([cover, *[f"{pick(BOUNDS)} {rng.integers(3)} {objects()}"] * 2])

    relation = pick([*RELATIONS, *more_relations])
    may_have_edge = not relation.startswith(("anywhere", "centred", "overlaps"))
    or_edge = f" or {pick(EDGES)}" if may_have_edge and rng.random() < 0.25 else ""
    return pick(FORMS).format(
        objects=objects(),
        objects2=objects(),
        targets=objects() + or_edge,
        labels=pick(SETS),
        condition=condition(),
        relation=relation,
        total=total(),
        total2=total(),
        bound=pick(BOUNDS),
        number=rng.integers(3),
        sign=pick(SIGNS),
        share=pick(["0%", "50%", "100%"]),
        often=pick(["always", "never"]),
        edge=pick(EDGES),
        bearing=pick([0, 90, 180, 225]),
        side=pick(["1 px", "2 px", "1.5 px", "3 px", "20 m"]),
        order=pick(["ab", "c1 or a1 or b1", "b1 or a1", "ab with area >= 2"]),
        way=pick(["top to bottom", "bottom to top", "left to right"]),
    )
