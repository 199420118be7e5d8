"""What a doubtful wording might mean. rewriting.py explains the tables.

The rows see a sentence in the standard phrases of plain_wording.py. Each replacement is a reading
to offer, and after `--` comes what sets it apart, or what it adds to the author's words.
"""

from csp_iu.language.rewriting import Table

DOUBTS = Table("""
# These come first, since any word passes for a feature until there is a scene.
diameter | diameters
    -> thickness -- of the largest disc inside it
    -> length -- its long side
aspect ratio
    -> width / height
    -> elongation -- the long side over the short

lasts NUMBER WORD $ -> lasts >= NUMBER WORD -> lasts <= NUMBER WORD

# A rule says what may not stay, and leaves the remedy to repair.
^ (remove | delete | drop) TEXT -> TEXT is removed
is (removed | deleted) (if | when) [it | they] [is] TEXT -> TEXT is removed
^ [EACH] OBJECTS [that | which] [is] ?(RELATION | inside) TEXT is (removed | deleted) $
    -> OBJECTS never TEXT -- repair may trim such an object rather than remove it
^ [EACH] LABELS (with | has) CONDITION is (removed | deleted) $
    -> no LABELS with CONDITION -- repair may grow or trim such an object rather than remove it
^ [EACH] LABELS is (removed | deleted) $ -> no LABELS

# Position in the image
[is] [entirely | completely | only] (in | within) [the] SIDE third [of image] -> is in SIDE 33.3 %
is [entirely | completely | only] (in | within) [the] SIDE (part [of image] | NUMBER %) $
    -> is in SIDE NUMBER %
SIDE % $ -> SIDE 50 %
never is in SIDE NUMBER % $ -> is in opposite(SIDE) rest(NUMBER) %
is in ?(top | left) SIDE NUMBER % $
    -> has opposite(SIDE) <= NUMBER % -- all of it
    -> has axis(SIDE) <= NUMBER % -- its centre
is in SIDE NUMBER % $
    -> has opposite(SIDE) >= rest(NUMBER) % -- all of it
    -> has axis(SIDE) >= rest(NUMBER) % -- its centre
^ (SIDE edge | SIDE2 row) (is | only touches) LABELS $
    -> only LABELS touches SIDE SIDE2 edge -- nothing else does
    -> LABELS touches SIDE SIDE2 edge -- each one does
^ SUBJECT touches [the] SIDE and [the] SIDE2 (edge | edges) $
    -> SUBJECT touches SIDE edge ; SUBJECT touches SIDE2 edge
^ SUBJECT touches LABELS and [SIDE] edge $ -> SUBJECT touches LABELS ; SUBJECT touches SIDE edge
is [only] (at | on | in | near | along) ([the] SIDE [edge] | edge) $
    -> touches SIDE edge -- reaching the edge
    -> is in SIDE 50 % -- in that half of the image
is (in | at | near) the (middle | centre | center) [of image] $
    -> has x between 25 % and 75 % and y between 25 % and 75 % -- its centre; choose the numbers

# Directions
is (over | higher than) ?(LABEL) -> is above
is lower than ?(LABEL) -> is below
is largely WAY
    -> mostly WAY -- each touches one, and lies there along most of their border
    -> is WAY
is only ?(WAY) -> is
(entirely | completely | wholly) WAY -> never anywhere opposite(WAY) -- all of it, from all of them
is never -> never is
never [is] WAY
    -> never mostly WAY -- where they touch, along most of their border
    -> never anywhere WAY -- not by one pixel, touching or not
    -> never centred WAY -- by their centres
^ SUBJECT [is] WAY
    -> SUBJECT never mostly opposite(WAY) -- only where they touch
    -> SUBJECT centred WAY -- each has one there, by their centres
    -> SUBJECT never anywhere opposite(WAY) -- all of it, touching or not
is [to the] (northwest | north [-] west) of LABELS $
    -> within 100 px of LABELS towards 135 degrees -- choose the distance
is [to the] (northeast | north [-] east) of LABELS $
    -> within 100 px of LABELS towards 225 degrees -- choose the distance
is [to the] (southeast | south [-] east) of LABELS $
    -> within 100 px of LABELS towards 315 degrees -- choose the distance
is [to the] (southwest | south [-] west) of LABELS $
    -> within 100 px of LABELS towards 45 degrees -- choose the distance
only WAY
    -> only mostly WAY -- along most of a border
    -> only directly WAY -- pixel against pixel

# Other relations
^ SUBJECT is between LABELS $ -> SUBJECT touches >= 2 LABELS -- on any sides
[is] (stand | stands | sit | sits | rest | rests | standing | sitting | resting | parked | drive
    | drives | walk | walks | grow | grows | mounted | hang | hangs) [only] ?(on | in) -> is
is only ?(on | in | near | close | along) -> is
is on top of
    -> directly above -- resting on it
    -> inside -- surrounded by it
is (on | upon) ?(LABEL)
    -> touches -- on any side
    -> directly above -- resting on it
    -> inside -- surrounded by it
is (in | part of) ?(LABEL)
    -> inside -- surrounded by it
    -> touches -- on any side
is (near [to] | close to | nearby | by | along | alongside | around | at) ?(LABEL)
    -> within 20 px of -- choose the distance
    -> touches
^ SUBJECT is (far [away] | away) from -> SUBJECT never within 20 px of -- choose the distance
^ SUBJECT is (outside [of] | separate from | separated from)
    -> SUBJECT never inside -- not surrounded by it
    -> SUBJECT never touches
never is outside [of] -> inside -- surrounded by it
(< AMOUNT [away] from | closer than AMOUNT2 to)
    -> within AMOUNT AMOUNT2 of -- exactly that far counts as within
^ SUBJECT is [>=] AMOUNT (away [from] | from)
    -> SUBJECT never within AMOUNT of -- exactly that far counts as within
^ SUBJECT is between LIST $ -> SUBJECT touches LIST -- on any sides
is only RELATION
    -> RELATION -- each one does
    -> only RELATION -- and nothing else
^ SUBJECT may RELATION
    -> SUBJECT only RELATION -- and nothing else; whatever no rule forbids is allowed
may is ?(RELATION) -> may
^ SUBJECT [is] (sometimes | mostly | needn't) ?(VERB | PLACE)
    -> usually SUBJECT is -- as a soft rule; what is merely allowed needs no rule
is ?(is | has | contains | covers) ->
^ not (every | all) -> usually every -- as a soft rule, which allows exceptions
^ few OBJECTS -> usually OBJECTS never -- as a soft rule
^ never there is LABEL and LABEL2 $
    -> if there is LABEL then there is no LABEL2 -- not both
    -> there is no LABEL or LABEL2 -- neither of them
never TEXT LIST $ -> never TEXT either(LIST) -- neither of them
LABEL , ?(LABEL2) -> LABEL or
^ [EACH] LABEL never [is] touches (each other | 1 another | (another | other) LABEL2) $
    -> LABEL never touches LABEL -- of instances or regions; in a plain mask they would be one
^ SUBJECT [NEVER] (has | contains | wear | wears | hold | holds) COUNT LABELS $
    -> SUBJECT NEVER touches COUNT LABELS -- on any side, or within it
^ SUBJECT has no LABELS $ -> SUBJECT never has LABELS
^ LABELS may contains LABELS2 $ -> LABELS2 inside LABELS -- if they lie nowhere else
^ SUBJECT never (extend | extends) (beyond | outside) -> SUBJECT inside -- surrounded by it
^ SUBJECT [NEVER] (has | wear | wears | hold | holds | carry | carries) LABELS $
    -> SUBJECT NEVER touches LABELS -- on any side
    -> SUBJECT NEVER contains LABELS -- surrounding it
^ [EACH] OBJECTS surrounds OBJECTS2 $
    -> OBJECTS2 inside OBJECTS -- each of those is surrounded
    -> OBJECTS contains OBJECTS2 -- each surrounds one
^ [EACH] LABEL and LABEL2 [is] touches [each other] $
    -> LABEL touches LABEL2
    -> LABEL2 touches LABEL
^ ([there is] no LABELS | [EACH] LABELS2 never exists) without LABELS3 $
    -> if there is LABELS LABELS2 then there is LABELS3 -- anywhere in the image
    -> LABELS LABELS2 touches LABELS3
^ [EACH] LABELS (need | needs | require | requires | implies) LABELS2 $
    -> if there is LABELS then there is LABELS2 -- anywhere in the image
    -> LABELS touches LABELS2

# Counts
^ EACH LABELS exists COUNT times $ -> there is COUNT LABELS -- in all, if it is a group
NUMBER - NUMBER2 -> between NUMBER and NUMBER2
^ [EACH] !(object | there) WORD (has | contains) ?(LABEL | COUNT | NUMBER | no)
    -> there is -- in the whole image
^ NUMBER ?(LABEL (is equal | lines up)) -> -- all of them, however many
only NUMBER ?(LABEL)
    -> <= NUMBER -- or fewer
    -> exactly NUMBER
(^ | LEADER) NUMBER ?(LABEL)
    -> LEADER exactly NUMBER
    -> LEADER >= NUMBER
    -> LEADER <= NUMBER
^ [EACH] LABELS (is | form | forms) (connected | contiguous | continuous | unbroken
    | [in] [only] 1 [connected | contiguous | continuous] (object | component)) $
    -> <= 1 LABELS -- one object in all, or none
    -> exactly 1 LABELS

# Sizes and shapes. The numbers are only a start.
^ (SIZE of LABELS | LABELS2 SIZE) [NEVER] [is] RANGE AMOUNT $
    -> LABELS LABELS2 NEVER covers RANGE AMOUNT -- all together
    -> every LABELS LABELS2 NEVER has area RANGE AMOUNT -- each object
^ all LABELS [NEVER] covers
    -> LABELS NEVER covers -- all together
    -> every LABELS NEVER covers -- each object
^ LIST [NEVER] covers
    -> either(LIST) NEVER covers -- together
    -> each(LIST) covers -- each label
^ [there is] no OBJECTS with wide -> every OBJECTS never has wide
is ?(> | >= | between) RANGE DISTANCE thick -> has wide RANGE DISTANCE
is RANGE DISTANCE wide -> has wide RANGE DISTANCE
never has wide BOUND AMOUNT $ -> has wide not(BOUND) AMOUNT
wide RANGE NUMBER !(UNIT) -> wide RANGE NUMBER px -- in pixels
^ SUBJECT has wide ?(> | >=) BOUND DISTANCE $
    -> SUBJECT is nowhere thinner than DISTANCE -- in every part; exactly that is enough
    -> SUBJECT has thickness BOUND DISTANCE -- at its thickest
    -> SUBJECT has width BOUND DISTANCE -- from left to right
wide ?(RANGE)
    -> thickness -- at its thickest
    -> width -- from left to right
?(width | height) TEXT RANGE LARGE !(UNIT | SIGN)
    -> TEXT RANGE LARGE px -- without a unit it is a share of the image
^ SUBJECT [NEVER] is standing BOUND AMOUNT $ -> SUBJECT NEVER is BOUND AMOUNT tall
LABEL BOUND AMOUNT ?(VERB | becomes | $) -> LABEL with area BOUND AMOUNT
than NUMBER $ -> than NUMBER px -- in pixels
NUMBER ?(wide | tall | high | long) -> NUMBER px -- in pixels
is DISTANCE ?(wide | tall | high | long | thick)
    -> is >= DISTANCE -- or more
    -> is <= DISTANCE -- or less
(taller | higher) than DISTANCE -> > DISTANCE tall
is BOUND DISTANCE thick -> has thickness BOUND DISTANCE
is RANGE DISTANCE (tall | high)
    -> has height RANGE DISTANCE -- from top to bottom in the image, not above the ground
(span | spans | stretch | stretches) [across]
    ([the] (full | whole | entire) width [of image] | image) $
    -> has width >= 100 %
(span | spans) RANGE AMOUNT $
    -> has width RANGE AMOUNT -- from left to right
    -> covers RANGE AMOUNT -- by area, all together
^ [EACH] LABELS is [>= | >] DISTANCE apart $
    -> LABELS never within DISTANCE of LABELS -- between regions
is equal in MEASURE and MEASURE2 $ -> is equal in MEASURE and is equal in MEASURE2
LABEL in [the | a] [same] row is equal in height
    -> LABEL lines up in rows -- level with each other
LABEL in [the | a] [same] column is equal in width
    -> LABEL lines up in columns -- straight above each other
^ average MEASURE of LABELS -> MEASURE of every LABELS -- of each object, not on average
^ [EACH] LABELS !(VERB) WORD [NEVER] is ?(RANGE [-] NUMBER $)
    -> LABELS NEVER has WORD -- if that is a feature
^ WORD of SUBJECT [NEVER] [is] ?(RANGE [-] NUMBER $)
    -> SUBJECT NEVER has WORD -- if that is a feature
^ LABELS !(VERB) WORD ?(RANGE NUMBER $) -> LABELS has WORD -- if that is a feature
has high WORD $ -> has WORD >= 0.5 -- choose the number
has low WORD $ -> has WORD <= 0.1 -- choose the number
is shorter than DISTANCE
    -> has height < DISTANCE -- from top to bottom
    -> has length < DISTANCE -- along its long side
is NUMBER times (as (tall | high) (as | than) | taller than) wide
    -> has height >= NUMBER * width -- or more
is NUMBER times (as wide (as | than) | wider than) (tall | high)
    -> has width >= NUMBER * height -- or more
(very | roughly | approximately | fairly) ?(WORD) ->
(is | and) (long and (thin | narrow) | thin | narrow | elongated | long) ?(and | $)
    -> has elongation >= 3 -- choose the number
(is | and) (vertical | upright | tall) ?(and | $) -> has height > width
(is | and) (horizontal | flat | wide) ?(and | $) -> has width > height
(is | and) (rectangular | rectangles | a rectangle) ?(and | $)
    -> has rectangularity >= 0.9 -- choose the number
(is | and) (square | squares) ?(and | $)
    -> has rectangularity >= 0.9 and elongation <= 1.2 -- choose the numbers
(is | and) (round | circular | compact) ?(and | $)
    -> has solidity >= 0.9 and elongation <= 1.3 -- choose the numbers
(is | and) convex ?(and | $) -> has solidity >= 0.95 -- choose the number
(is | and) solid ?(and | $) -> has holes <= 0 -- without holes
(is | and) (small | tiny) ?(and | $) -> has area <= 100 px -- choose the number
(is | and) (large | big) ?(and | $) -> has area >= 1000 px -- choose the number
(is | and) dark ?(and | $) -> has intensity <= 80 -- choose the number
(is | and) bright ?(and | $) -> has intensity >= 170 -- choose the number
(is | and) green $ -> has green > red and green > blue -- a label's looks can say more
(is | and) blue $ -> has blue > red and blue > green -- a label's looks can say more
(is | and) red $ -> has red > green and red > blue -- a label's looks can say more
has CONDITION has -> has CONDITION and
(small | tiny) LABEL -> LABEL with area <= 100 px -- choose the number
(large | big) LABEL -> LABEL with area >= 1000 px -- choose the number
(lines up [in a grid] | (form | forms) a [regular] grid) $
    -> lines up in rows and columns
    -> lines up in rows
    -> lines up in columns
(has | is [of]) similar [in] MEASURE -> is equal in MEASURE -- to within a tenth
in order $
    -> in order from top to bottom
    -> in order from left to right

# Two rules in one
^ SUBJECT TEXT (and | but) [also] ?(VERB) -> SUBJECT TEXT ; SUBJECT -- two rules
^ SUBJECT TEXT (and | but | ,) ?(SUBJECT2 VERB) -> SUBJECT TEXT ; -- two rules
""")

# Amounts that the grammar has refused, and has said why.
AMOUNTS = Table("""
DIGITS -> thousands(DIGITS) -> decimal(DIGITS)
has border with LABELS BOUND NUMBER $ -> has border with LABELS BOUND NUMBER %
BOUND NUMBER $ -> BOUND percent(NUMBER) %
BOUND NUMBER m $ -> BOUND NUMBER m2
BOUND NUMBER km $ -> BOUND NUMBER km2
between AMOUNT and AMOUNT2 -> between AMOUNT2 and AMOUNT
order from SIDE to SIDE2 -> order from SIDE to opposite(SIDE)
""")
