"""Paraphrases plain English as canonical sentences. rewriting.py explains the tables.

A row belongs here only if it keeps the meaning beyond doubt. Words that no row takes are left in
place, so that the grammar refuses the sentence. Some rows put in such a word on purpose, to keep
later rows off a doubtful wording. suggestions.py then says what the sentence might mean.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from csp_iu.language.expressions import UNIT_WORDS
from csp_iu.language.mentions import Reading, readings
from csp_iu.language.rewriting import Table
from csp_iu.language.sentence_grammar import keywords
from csp_iu.language.terms import Vocabulary

_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty"""

# `usually` makes the whole rule soft, so it may not stand in the second half of one.
_SOFTENING = Table("""
often | generally | normally | typically | commonly | frequently | ideally | preferably
    | (almost | nearly) always | (tend | tends) to | in (general | most cases) -> usually
(is | are) likely to -> usually
(is | are) unlikely to -> usually never
seldom | rarely | hardly ever | (almost | nearly) never -> usually never
^ (most | (almost | nearly) (all | every)) ?(LABEL | image | images | scenes) -> usually every
(and | or | but) [is | are | has | have] usually -> and sometimes
[,] usually [,] -> usually
""")

# These leave a sentence in the form `[every] SUBJECT [never] [is] PREDICATE`, or `there is ...`.
_PHRASES = Table(
    "".join(f"{word} -> {number}\n" for number, word in enumerate(_NUMBERS.split()))
    + "".join(f"{word} -> {unit}\n" for word, unit in UNIT_WORDS.items() if word != unit)
    + """
# Amounts
(. | !) $ ->
(a | 1) hundred -> 100
(square | sq [.]) m -> m2
(square | sq [.]) km -> km2
(square | sq [.]) cm -> cm2
(square | sq [.]) mm -> mm2
(square | sq [.]) um -> um2
cubic m -> m3
cubic cm -> cm3
cubic mm -> mm3
cubic um -> um3
square px | px2 -> px
per cent -> %
° | degree | deg -> degrees
half (a | an) UNIT -> 0.5 UNIT
(a | an) ?(ha | acre | km2 | ml | px) -> 1
[a | 1] half [of] -> 50 % of
(a | 1) quarter [of] -> 25 % of
twice -> 2 times
once -> 1 times

# Anatomy. Cranial, dorsal and the like are left out, since they turn with the animal.
superior to !(inferior) -> above
inferior to !(superior) -> below
anterior to !(posterior) -> in front of
posterior to !(anterior) -> behind
superior -> top
inferior -> bottom
anterior -> front
posterior | rear -> back

# The image and its edges
[ARTICLE] [whole | entire | total] (image | images | scene | scenes | picture | photo | map | scan
    | mask | frame | tile) ['s] -> image
(not | never | isn't | aren't | don't | doesn't) TEXT (every | each | all) image -> needn't TEXT
(every | each | all) image -> image
upper -> top
lower ?(edge | border | boundary | 50 | 25 | third | part) -> bottom
image [SIDE] (edge | edges | border | borders | boundary) -> SIDE edge
[ARTICLE] SIDE (edge | border | boundary) [of image] | [the] SIDE2 [side] of image
    -> SIDE SIDE2 edge
[ARTICLE] (edge | edges | border | borders | boundary | side | sides) of image -> edge
ARTICLE (edge | edges | border) !(of | with) -> edge
(reach | reaches | (extend | extends) to | touch | touches) the SIDE $ -> touches SIDE edge
(reach | reaches | (extend | extends) to) ?([SIDE] edge) -> touches
% of [image [area]] !(ARTICLE | its | their | LABEL | border) -> %
(to | on) the (left | left side) of -> left of
(to | on) the (right | right side) of -> right of
to the WAY -> WAY

# Verbs. `may` and `needn't` make no rule.
are | be -> is
have -> has
isn't | aren't -> is not
is (forbidden | prohibited | banned | disallowed) -> is not allowed
cannot | can't | mustn't | shouldn't | don't | doesn't | won't -> must not
[must | do | does] (not | never) (has to | need to | always | necessarily) | need not -> needn't
can | is allowed to -> may
could | might -> needn't
(has | need | needs | ought | is required) to | should | shall | will | do | does -> must
may ?(not | never | only) -> must
^ no TEXT (may | ever) -> no TEXT
^ no TEXT always -> needn't TEXT
must not [ever] | is not (allowed | permitted) to -> never
is (not | never) [ever] -> never is
must ->
is always -> always is
only is -> is only
is only (found | located | allowed) | (appear | appears | occur | occurs | lie | lies) only
    | only (appear | appears | occur | occurs | lie | lies) -> is only
is (found | located | situated | placed | positioned) | lie | lies -> is
never is allowed ?(PLACE | inside) -> never is
^ no TEXT is allowed ?(PLACE | inside) -> no TEXT is
(appear | appears | occur | occurs) !(at (least | most))
    ?(PLACE | inside | within | next | [MANNER] WAY) -> is
# `is mostly above` names the relation only after `always` or `never`.
is mostly ?(WAY) -> is largely
(NEVER | always) is largely -> NEVER is mostly
^ no TEXT largely -> no TEXT mostly
(and | but) always -> and also
always ->
is only ?(inside | (surrounded | enclosed) by) -> is
[is] (adjacent | next | attached | connected) only to -> only touches
[directly | immediately] ((next | adjacent | attached | connected | joined) to | beside | touching
    | in contact with | bordered by | touched by | bordering) -> touches
[directly] (touch | adjoin | adjoins | abut | abuts | (share | shares) (a border | a boundary) with
    | (border | borders) [on] ?([only] [ARTICLE] LABEL) | neighbour | neighbours | neighbor
    | neighbors) -> touches
(overlap | overlaps | overlapping) [with] -> overlaps
[completely | entirely | fully | wholly] ((surrounded | enclosed) by | (contained | enclosed)
    (in | within) | inside [of] | within ?([ARTICLE] LABEL)) -> inside
contain -> contains
surround | enclose | encloses -> surrounds
cover | occupy | occupies | fill | fills | (take | takes | make | makes) up
    | (account | accounts) for -> covers
become | is (relabelled | relabeled | reclassified) (as | to) | is replaced (by | with) -> becomes
match -> matches
(turn | turns | changes | change | convert | converts | revert | reverts | transitions | transition)
    [back] (into | to) ?([only] [ARTICLE] LABEL) -> turns into
NEVER becomes -> NEVER turns into
only becomes -> only turns into
never change $ -> never changes
(last | lasts | persist | persists) [for] ?(BOUND | at | NUMBER | more | fewer | less) -> lasts
centered -> centred
(immediately | just | right) ?(above | below) -> directly
(under | underneath | beneath) ?([ARTICLE] LABEL) -> below
within [a distance of] AMOUNT (of | from | to) -> within AMOUNT of
NAMED (to | of) -> NAMED
has [a | an] LABELS within DISTANCE [of it] $ -> is within DISTANCE of LABELS

# Which objects
^ (each | any | each of | every 1 of) -> every
^ an -> a
^ (none of | not a single) -> no
^ nothing (but | except) -> only
^ nothing -> no object
^ everything -> every object
^ all of -> all
never is a single -> is no
# `if a car covers` speaks of one car, and `covers` of all.
if (a | an | any) ?(LABELS [never] covers) -> if some
(a | an | the) (single | 1) -> only 1
^ [the] WORD of (a | an | each | any) -> WORD of every
RELATION some -> RELATION
there is some -> there is
^ no 2 LABEL RELATION $ -> LABEL never RELATION each other
ANY (ARTICLE | either | both) ?([inner] LABEL) -> ANY
^ (the | both) ->
ANY ARTICLE ?([inner] LABEL) -> ANY
objects | patch | patches | region | regions | piece | pieces | instance | instances | parcel
    | parcels | polygon | polygons -> object
^ LABEL object ?([never] covers) -> all LABEL
LABEL area ?([never] [is] (RELATION | inside | contains) !(AMOUNT)) -> LABEL
LABEL [connected] (object | areas | segment | segments | component | components | blob | blobs
    | body | bodies | zone | zones | field | fields) -> LABEL
[ARTICLE] (object | areas | body | bodies) of LABEL -> LABEL
object (other than | except for | but | apart from) -> object except
RELATION (neither | no) ?(LABEL | [SIDE] edge) -> never RELATION
LABEL contains no ?(LABEL2) -> LABEL never contains
RELATION LABELS only $ -> RELATION only LABELS
is never RELATION -> never is RELATION
RELATION (only | nothing (but | except)) ?(LABEL) -> only RELATION
never touches anything (but | except | other than) -> only touches
^ neither -> no
nor -> or
, ?({LABEL ,} LABEL [,] or) -> or
, ?({LABEL ,} LABEL [,] and LABEL) -> and
, ?(and | or | then) ->
except LIST -> except either(LIST)

# Comparisons
[a | an | the] (minimum | min) [of] ?(NUMBER) | at least -> >=
[a | an | the] (maximum | max) [of] ?(NUMBER) | at most | up to -> <=
(greater | more) than or equal to -> >=
(less | fewer) than or equal to -> <=
AMOUNT or more -> >= AMOUNT
AMOUNT or (less | fewer) -> <= AMOUNT
# A car that is `above 50 px` need not have that area.
^ no OBJECTS is ?((higher | lower) than | above | below) -> every OBJECTS never is
^ SUBJECT [NEVER] is ?(((higher | lower) than | above | below) AMOUNT) -> SUBJECT NEVER is standing
((more | greater | higher) than | above | over) ?(AMOUNT | [its | their] MEASURE) -> >
((less | fewer | lower) than | below | under) ?(AMOUNT | [its | their] MEASURE) -> <
(exceed | exceeds) ?(AMOUNT) -> is >
(no | not) BOUND -> not(BOUND)
[from] NUMBER to NUMBER2 -> between NUMBER and NUMBER2
between NUMBER and NUMBER2 UNIT -> between NUMBER UNIT and NUMBER2 UNIT
> AMOUNT [away] from -> beyond AMOUNT of
(farther | further) than AMOUNT [away] from -> beyond AMOUNT of
<= AMOUNT [away] from -> within AMOUNT of

# Measures. Each becomes `with CONDITION`, and after `is` that becomes `has CONDITION`.
[the] (percentage | fraction | proportion | share | coverage) of LABELS -> LABELS coverage
LABEL (percentage | fraction | proportion | share) !(BOUND NUMBER % of (its | their))
    -> LABEL coverage
[the] count of -> number of
[ARTICLE | its | their] aspect (ratio | ratios) [of ?(RANGE)] -> aspect ratio
(a | an | the | its | their) ?(MEASURE | mean | average | minimum | maximum | total | number) ->
(a | an) ?(WORD [of] (BOUND | between)) ->
with mean -> with
LABEL 's -> LABEL
average -> mean
mean ?(MEASURE | count | number) -> average
minimum mapping unit is -> every object has area >=
^ minimum !(TEXT %) (MEASURE (of | for) [EACH] OBJECTS | OBJECTS2 MEASURE2) is
    -> every OBJECTS OBJECTS2 has minimum MEASURE MEASURE2 of
^ maximum !(TEXT %) (MEASURE (of | for) [EACH] OBJECTS | OBJECTS2 MEASURE2) is
    -> every OBJECTS OBJECTS2 has maximum MEASURE MEASURE2 of
minimum width of -> wide >=
maximum width of -> wide <=
minimum MEASURE of -> MEASURE >=
maximum MEASURE of -> MEASURE <=
WORD of ?(BOUND | between) -> WORD
^ [there is] no holes in OBJECTS $ -> OBJECTS has no holes
(no holes | no hole) -> holes <= 0
without [any] holes -> with holes <= 0
never (has | contains) [any] (holes | a hole) -> has holes <= 0
^ no OBJECTS (has | contains) [any] (holes | a hole) -> every OBJECTS has holes <= 0
has (holes | a hole) $ -> has holes >= 1
contains ?(holes BOUND) -> has
exactly NUMBER (hole | holes) -> holes == NUMBER
BOUND NUMBER (hole | holes) -> holes BOUND NUMBER
(than | as) (it | they) is -> than
widths -> width
heights -> height
sizes -> size
BOUND NUMBER times (as (tall | high) (as | than) | taller than) wide
    -> with height BOUND NUMBER * width
BOUND NUMBER times (as wide (as | than) | wider than) (tall | high)
    -> with width BOUND NUMBER * height
>= as (tall | high) (as | than) wide -> with height >= width
>= as wide (as | than) (tall | high) -> with width >= height
(taller | higher) than wide -> with height > width
wider than (tall | high) -> with width > height
MEASURE [NEVER] [IS] (larger | bigger) than -> MEASURE NEVER IS >
MEASURE [NEVER] [IS] smaller than -> MEASURE NEVER IS <
^ MEASURE of TEXT (larger | bigger) than -> MEASURE of TEXT >
^ MEASURE of TEXT smaller than -> MEASURE of TEXT <
nowhere narrower -> nowhere thinner
>= AMOUNT (wide | thick) everywhere -> nowhere thinner than AMOUNT
(larger | bigger) than AMOUNT [in (area | size | volume)] -> with area > AMOUNT
smaller than AMOUNT [in (area | size | volume)] -> with area < AMOUNT
taller than EXTENT -> with height > EXTENT
wider than NUMBER % -> with width > NUMBER %
narrower than NUMBER % -> with width < NUMBER %
RANGE NUMBER % (wide | in width) -> with width RANGE NUMBER %
(span | spans) RANGE NUMBER % ?(width | height) MEASURE -> has MEASURE RANGE NUMBER %
# A road is wide across itself, and a car from left to right. `wide` stands for either measure.
wider than AMOUNT -> with wide > AMOUNT
!(nowhere) ANY (narrower | thinner) than AMOUNT -> ANY with wide < AMOUNT
RANGE AMOUNT (wide | in width) -> with wide RANGE AMOUNT
longer than DISTANCE -> with length > DISTANCE
thicker than DISTANCE -> with thickness > DISTANCE
no with WORD BOUND -> with WORD not(BOUND)
RANGE EXTENT (tall | high | in height) -> with height RANGE EXTENT
RANGE DISTANCE (long | in length) -> with length RANGE DISTANCE
?(< | <=) BOUND DISTANCE thick -> with thickness BOUND DISTANCE
RANGE AMOUNT (in (area | size | volume) | large | big) -> with area RANGE AMOUNT
height [IS] BOUND NUMBER % height -> height IS BOUND NUMBER %
width [IS] BOUND NUMBER % width -> width IS BOUND NUMBER %
(share | shares) BOUND NUMBER % of (its | their) (border | boundary) with LABELS
    -> has border with LABELS BOUND NUMBER %
^ BOUND NUMBER % of [the] (border | boundary | perimeter) of [EACH | each] LABELS
    [is] touches LABELS2 -> LABELS has border with LABELS2 BOUND NUMBER %
LABEL (that | which) (is with | has) -> LABEL with
object (that | which) (is with | has) -> object with
is with -> has
TEST (and | but) with -> TEST and
TEST or with -> TEST or
has CONDITION (and | but) has -> has CONDITION and
# `can be at most` is a demand, though `can be less than` is not.
may ?((is | has | covers | touches | contains | exists) [WORD] <= !(0)) ->
there may is no -> there is no

# Regular structure
is (arranged | stacked) in order -> in order
[is] (aligned | lined up | arranged) | align | aligns | line up -> lines up
is horizontally lines up | lines up (horizontally | in a row) -> lines up in rows
is vertically lines up | lines up (vertically | in a column) -> lines up in columns
in columns and rows -> in rows and columns
LABEL all -> LABEL
is all the -> is the
(has | is [of]) [about | roughly] ([the] same | equal) MEASURE -> is equal in MEASURE
[is] (in order | ordered) [from] SIDE to -> in order from SIDE to
is in order -> in order
LIST ?(in order) -> either(LIST)

# What there is
there 's -> there is
^ no image (has | contains | shows) -> never there is
image [NEVER] (has | contains | shows | show | includes | include) -> NEVER there is
there never is -> never there is
is [also] (present | visible) [in image] | is in image | exist | exists | appear | appears
    | occur | occurs -> exists
is (absent | missing) [from image] -> never exists
(in | per) image [,] ->
^ [the] number of OBJECTS [NEVER] [is] COUNT -> NEVER there is COUNT OBJECTS
^ LABELS count [NEVER] [is] COUNT -> NEVER there is COUNT LABELS
^ [a] LABELS [NEVER] exists COUNT times $ -> NEVER there is COUNT LABELS
^ (no OBJECTS is | [EACH] OBJECTS2 never is) (allowed | permitted) $ -> no OBJECTS OBJECTS2
^ [EACH] OBJECTS [that | which] [is] ?((RELATION | inside) (LABELS | [SIDE] edge) never) TEXT
    never is (allowed | permitted) $ -> OBJECTS never TEXT
^ TEXT unless there is LABELS $ -> if there is no LABELS then TEXT
^ TEXT only if ?(there | OBJECTS exists) TEXT2 -> if TEXT then TEXT2
^ (when | whenever) -> if
^ TEXT (whenever | when | if) ?(there | [no] OBJECTS [never] exists) TEXT2 -> if TEXT2 then TEXT
^ if TEXT , -> if TEXT then
^ if !(TEXT then) TEXT2 ?([NEVER] there is) -> if TEXT2 then
there is also -> there is
^ LABEL and LABEL2 never exists together $ -> if there is LABEL then there is no LABEL2
^ no LABELS FEATURE [is] ?(BOUND) -> every LABELS never has FEATURE
^ [there is] no OBJECTS ?(PLACE) -> no OBJECTS is
^ [there is] no OBJECTS ?(VERB) -> every OBJECTS never
(never is | is no) beyond -> is within
is beyond ?(AMOUNT of LABELS $) -> never is within
"""
)

# From here on, each row takes a whole clause. `;` and `&` make several sentences of one.
_CLAUSES = Table("""
# Counts
^ [there is] no OBJECTS2 with TEST $ -> every OBJECTS2 never has TEST
^ (no OBJECTS | every OBJECTS2 never exists) $ -> there is no OBJECTS OBJECTS2
(^ | IF) [a] [QUANTIFIER] OBJECTS [NEVER] exists ?(then | $) -> IF NEVER there is QUANTIFIER OBJECTS
IF no ?(OBJECTS) -> IF there is no
^ (image is | there is) RANGE NUMBER % LABELS $ -> LABELS covers RANGE NUMBER %
^ !(between) COUNT LABELS has CONDITION $ -> COUNT LABELS with CONDITION
^ there is LIST $ -> there is each(LIST)
there is no -> there is <= 0
there is ?(OBJECTS) -> there is >= 1
never there is BOUND -> there is not(BOUND)
(^ | IF) there is ?(COUNT) -> IF
^ between NUMBER and NUMBER2 OBJECTS $ -> >= NUMBER OBJECTS ; <= NUMBER2 OBJECTS

# Areas and other measures
^ total (SIZE of LABELS | LABELS2 SIZE) [NEVER] [is] -> LABELS LABELS2 NEVER covers
^ LABELS (coverage | covers) [NEVER] [is] -> LABELS NEVER covers
^ RANGE NUMBER % is [covered by] LABELS $ -> LABELS covers RANGE NUMBER %
^ LABELS [NEVER] is ?(RANGE NUMBER % $) -> LABELS NEVER covers
^ (every | a) OBJECTS [NEVER] covers -> every OBJECTS NEVER has area
^ SUBJECT [NEVER] is ?(RANGE NUMBER (SPACE | %) $)
    -> SUBJECT NEVER has area
never covers BOUND -> covers not(BOUND)
covers TEXT in total $ -> covers TEXT
^ OBJECTS covers between DISTANCE and DISTANCE2 $
    -> OBJECTS covers >= DISTANCE ; OBJECTS covers <= DISTANCE2
# `the area of forest` may be that of each object or of all, and so may `forest area`.
^ !(SIZE of LABEL) FEATURE of SUBJECT [NEVER] [is] ?(RANGE) -> SUBJECT NEVER has FEATURE
^ LABELS area ?((< | <=) NUMBER % $ | RANGE NUMBER [px] $) -> LABELS has area
^ !(LABELS SIZE) [EACH] LABELS2 FEATURE [NEVER] [is] ?(RANGE) -> LABELS2 NEVER has FEATURE
^ mean LABELS WORD [NEVER] [is] ?(RANGE) -> LABELS NEVER has WORD
mean ?(WORD RANGE) ->
size ?(RANGE) -> area
wide ?(RANGE) -> wide ?
# Without a unit these are shares of the image, which a number such as 20 cannot mean.
WORD ?(width | height) MEASURE RANGE LARGE !(UNIT | SIGN) -> WORD MEASURE RANGE LARGE ?
never has TERM BOUND TERM2 $ -> has TERM not(BOUND) TERM2
never has TERM BOUND TERM2 or TERM3 BOUND2 TERM4 $
    -> has TERM not(BOUND) TERM2 and TERM3 not(BOUND2) TERM4
^ [EACH] LIST ?(has) -> each(LIST)
^ [EACH] OBJECTS ?(has | lasts | is nowhere | is equal | lines up) -> every OBJECTS
^ EACH ?(OBJECTS (in order | [inside LABELS] becomes)) ->
^ every (row | rows) matches | ^ [all] rows matches -> every row matches
^ every (column | columns) matches | ^ [all] columns matches -> every column matches
^ every change is ?(BOUND NUMBER SPACE $) -> every change has area
^ [all] (history | histories) matches -> every history matches

# Relations
^ LABEL and LABEL2 never [is] touches [each other] $ -> LABEL never touches LABEL2
^ LABEL and LABEL2 never overlaps [each other] $ -> LABEL never overlaps LABEL2
^ [EACH] LABEL never overlaps [each other] $ -> LABEL never overlaps LABEL
^ only LIST -> only either(LIST)
^ only OBJECTS is touches -> only OBJECTS touches
^ only LABELS touches LABELS2 $ -> LABELS2 only touches LABELS
^ SUBJECT [NEVER] is ?(RELATION | inside) -> SUBJECT NEVER
^ [EACH] LIST ?(never | RELATION | inside | contains) -> each(LIST)
^ [EACH] OBJECTS never (contains | surrounds) OBJECTS2 $ -> OBJECTS2 never inside OBJECTS
^ SUBJECT never touches [the] SIDE or [the] SIDE2 edge $
    -> SUBJECT never touches SIDE edge ; SUBJECT never touches SIDE2 edge
^ LABELS (contains | surrounds) (every | all) OBJECTS $ -> OBJECTS inside LABELS
only RELATION LIST $ -> only RELATION either(LIST)
^ SUBJECT RELATION LIST $ -> SUBJECT RELATION each(LIST)
contains LIST $ -> contains each(LIST)
contains >= 1 -> contains
never RELATION BOUND -> RELATION not(BOUND)
^ [EACH] OBJECTS RELATION ?(COUNT) -> every OBJECTS RELATION
^ SUBJECT RELATION between NUMBER and NUMBER2 OBJECTS $
    -> SUBJECT RELATION >= NUMBER OBJECTS ; SUBJECT RELATION <= NUMBER2 OBJECTS
^ [EACH] OBJECTS ?(RELATION TEXT only if) -> OBJECTS
^ !(TEXT (only if | becomes)) [EACH] OBJECTS ?((RELATION | inside | contains) !(COUNT))
    -> OBJECTS always
^ EACH ?(OBJECTS (never | only)) ->

# Counts are written in words.
> NUMBER ?(OBJECTS) -> at least next(NUMBER)
< NUMBER ?(OBJECTS) -> at most previous(NUMBER)
>= ?(NUMBER OBJECTS) -> at least
<= ?(NUMBER OBJECTS) -> at most
""")

# If a label has one of these names, the word never means anything else.
_NOUNS = frozenset(
    noun + ending
    for noun in """image scene picture photo map scan mask frame tile hole patch region piece
    instance segment component blob body bodies parcel polygon zone field""".split()  # noqa: SIM905
    for ending in ("", "s", "es")
)
_EACH_OF = re.compile(r"(@\d+(?: & @\d+)+)")


class Draft(NamedTuple):
    """A reading on its way to canonical sentences."""

    reading: Reading
    is_soft: bool

    def sentences(self) -> list[Reading]:
        """The canonical sentences that together say it, if it says anything."""
        clauses = " ; ".join(_CLAUSES.rewrite(each) for each in self.reading.text.split(" ; "))
        texts = (text for clause in clauses.split(" ; ") for text in _distributed(clause))
        return [self.reading._replace(text=text) for text in texts]


def drafts(sentence: str, vocabulary: Vocabulary) -> Iterator[Draft]:
    """The sentence in standard phrases, once for each way to find the author's names in it."""
    for reading in readings(sentence, vocabulary, english(), _NOUNS):
        words = _SOFTENING.rewrite(reading.text).split()
        text = _PHRASES.rewrite(" ".join(word for word in words if word != "usually"))
        yield Draft(reading._replace(text=text), is_soft="usually" in words)


@cache
def english() -> frozenset[str]:
    """The words that have a meaning here or in the grammar."""
    return _SOFTENING.words | _PHRASES.words | _CLAUSES.words | frozenset(keywords())


def _distributed(clause: str) -> Iterator[str]:
    """A clause for each label in a list such as `@0 & @1`."""
    choices = [part.split(" & ") for part in _EACH_OF.split(clause)]
    return ("".join(parts) for parts in product(*choices))
