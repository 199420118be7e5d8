"""Examples for a sentence that was not understood. rewriting.py explains the patterns.

One unknown word may reverse such a sentence, so no example guesses at its sense: each comes with
its opposite. A number is repeated only where its unit or its label says what it is.
"""

from collections.abc import Iterator

from csp_iu.language.rewriting import Table

_COMPARISONS = Table("""
(larger | bigger | smaller | taller | shorter | longer | wider | narrower | thicker | thinner
    | greater | more | less | fewer) [MEASURE | LABEL] than [MEASURE of] [its | their] LABEL
as (many | much | large | big | small | tall | long | wide | thick) [LABEL] as [there is] LABEL
(equal in | same) (MEASURE | number) [of LABEL] (as | to) LABEL
MEASURE TEXT BOUND (MEASURE of LABEL | LABEL MEASURE)
number of LABEL TEXT number of LABEL
LABEL TEXT % of [its | their] LABEL
outnumber | outnumbers
""")

# Each row takes a whole sentence, in the standard phrases. `@0` and `@1` are its first two labels.
_EXAMPLES = Table("""
^ TEXT (many | outnumber | outnumbers | number of | (more | fewer) LABEL) {ANY}
    -> at least 1 @0 -> at most 1 @0
^ {ANY} (last | lasts) {ANY} -> every @0 lasts >= 3 dates -> every @0 lasts <= 3 dates
^ {ANY} (turns | changes) {ANY} -> @0 never turns into @1 -> @0 only turns into @1
^ {ANY} within DISTANCE of {ANY}
    -> @0 always within DISTANCE of @1 -> @0 never within DISTANCE of @1
^ {ANY} touches [SIDE] edge {ANY} -> @0 always touches SIDE edge -> @0 never touches SIDE edge
^ {ANY} (inside | contains | surrounds) {ANY} -> @0 always inside @1 -> @0 never inside @1
^ {ANY} WAY LABEL {ANY} -> @0 always mostly WAY @1 -> @0 never mostly WAY @1
^ {ANY} touches {ANY} -> @0 always touches @1 -> @0 never touches @1
^ {ANY} covers BOUND NUMBER % !(of) {ANY} -> @0 covers >= NUMBER % -> @0 covers <= NUMBER %
^ {ANY} ?(MEASURE) WORD RANGE DISTANCE !(of) {ANY}
    -> every @0 has WORD >= DISTANCE -> every @0 has WORD <= DISTANCE
^ [there is] (BOUND | exactly) NUMBER LABEL {ANY} -> at least NUMBER @0 -> at most NUMBER @0
^ {ANY} (MEASURE | than | as | covers) {ANY}
    -> every @0 has area >= 100 px -> every @0 has area <= 100 px
^ {ANY} -> @0 always touches @1 -> @0 never touches @1
""")


def compares_labels(text: str) -> bool:
    """Whether a sentence in the standard phrases compares two labels' sizes or counts."""
    return any(row.occurs_in(text) for row in _COMPARISONS.rows)


def look_alikes(text: str) -> Iterator[list[str]]:
    """Pairs of opposite sentences, starting with those most like this one."""
    for row in _EXAMPLES.rows:
        if row.occurs_in(text):
            yield [row.rewrite(text, replacement) for replacement in row.replacements]
