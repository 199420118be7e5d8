"""The grammar of sentences. sentence_reader.py feeds it, and sentences.py lowers what it finds."""

import re
from functools import cache

from lark import Lark, Token

from csp_iu.geometry import COMPASS, DIRECTIONS, PLANE, SIDES
from csp_iu.language.expressions import fold

FREQUENCIES = ("never", "seldom", "rarely", "always", "often")
MANNERS = ("directly", "mostly", "anywhere", "centred")
WAYS = (*DIRECTIONS, *(f"{point} of" for point in COMPASS))
QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|\u201c([^\u201d]*)\u201d|\u2018([^\u2019]*)\u2019""")

_SIDES = " | ".join(side.upper() for side in SIDES)
_WAYS = " | ".join(" ".join(f'"{word}"' for word in way.split()) for way in WAYS)
_COMPASS = " | ".join(f'"{point}"' for point in COMPASS)
# An alternative `-> name` is lowered by the method of that name in sentences.py. The method is
# given the meanings of its parts, without the words in quotes and those that say how often.
_GRAMMAR = f"""
?sentence: objects _never related                            -> never
        | objects "only" related                             -> only
        | objects related "only" "if" CONDITION              -> only_if
        | objects _always related                            -> always
        | objects _never "touches" edge                      -> never_at_edge
        | objects _always "touches" edge                     -> always_at_edge
        | "only" objects "touches" edge                      -> only_at_edge
        | objects _always "inside" objects                   -> always_inside
        | objects _never "inside" objects                    -> never_inside
        | objects "inside" objects "becomes" LABEL           -> inside_becomes
        | objects "becomes" LABEL                            -> becomes
        | objects _always "contains" objects                 -> contains
        | "every" subjects "has" demand                      -> has
        | "every" subjects relation bound NUMBER targets     -> counted
        | "every" subjects "lasts" comparator NUMBER NAME    -> lasts
        | "every" "change" [origin] [outcome] "has" demand   -> change_has
        | objects _never "changes"                           -> never_changes
        | "every" LINE_MATCHES PATTERN                       -> matches
        | each "is" "nowhere" "thinner" "than" quantity      -> nowhere_thinner
        | each "lines" "up" "in" lines [tolerance]           -> lines_up
        | each "is" "equal" "in" NAME [tolerance]            -> equal
        | objects "in" "order" "from" side "to" side         -> in_order
        | "if" total "then" total                            -> implication
        | total
definition: relation [bearing] ["and" CONDITION]
between_parts: LABEL relation LABEL

total: bound NUMBER objects                                  -> count
        | objects "covers" comparator quantity               -> cover
related: relation targets
targets: objects [bearing] [or_edge]
        | objects or_edge bearing                            -> edge_then_bearing
objects: [INNER] labels [filter]
labels: LABEL ("or" LABEL)*
each: objects -> one_subject | "every" subjects
subjects: objects                                            -> one_subject
        | [INNER] "object" ["except" labels] [filter]        -> each_label
?filter: "with" (border_share | filter_condition)
?demand: border_share | whole_condition
filter_condition: FILTER                                     -> object_condition
whole_condition: CONDITION                                   -> object_condition
border_share: "border" "with" labels comparator quantity
relation: "touches"                                          -> touches
        | "turns" "into"                                     -> turns_into
        | "overlaps"                                         -> overlaps
        | (DIRECTLY | MOSTLY | ANYWHERE | CENTRED) direction -> directed
        | "within" quantity "of"                             -> within
        | RELATION                                           -> named
        | direction                                          -> bare
edge: [{_SIDES}] "edge"
or_edge: _OR_BEFORE_EDGE edge
origin: "from" labels                                        -> as_it_is
outcome: "to" labels                                         -> as_it_is
bearing: "towards" NUMBER "degrees"
tolerance: "to" "within" quantity                            -> as_it_is
quantity: NUMBER [UNIT]
!direction: {_WAYS}
!side: {_SIDES} | {_COMPASS}
!lines: "rows" | "columns" | "rows" "and" "columns"
!bound: "at" "least" | "at" "most" | "exactly"
!comparator: COMPARATOR | "at" "least" | "at" "most"
_never: NEVER | SELDOM | RARELY
_always: ALWAYS | OFTEN

%declare LABEL RELATION NAME NUMBER UNIT COMPARATOR CONDITION FILTER LINE_MATCHES PATTERN
%declare _OR_BEFORE_EDGE
"""
# These have names, and so stay in the tree.
_KEPT_KEYWORDS = (*FREQUENCIES, "inner", *SIDES, *MANNERS)
# No named relation may be one of these. Any other keyword gives way to a relation of its name, so
# that a new one breaks no saved knowledge base.
_RESERVED = {*FREQUENCIES, *PLANE.sides, "directly", "mostly", "anywhere", "touches", "within"}
_RESERVED |= {"only", "if", "inside", "becomes", "contains", "covers", "every", "inner", "has"}
_RESERVED |= {"object", "except", "border", "with", "edge", "at", "least", "most", "exactly"}
_RESERVED |= {"and", "or", "of"}


@cache
def sentence_parser() -> Lark:
    """It starts at a `sentence`, a `definition` or `between_parts`."""
    kept = "".join(f'{word.upper()}: "{word}"\n' for word in _KEPT_KEYWORDS)
    starts = ["sentence", "definition", "between_parts"]
    return Lark(_GRAMMAR + kept, parser="lalr", lexer="basic", start=starts)


@cache
def keywords() -> dict[str, str]:
    """The name of each keyword's token."""
    return {terminal.pattern.value: terminal.name for terminal in sentence_parser().terminals}


def is_reserved(word: str) -> bool:
    return fold(word) in _RESERVED


def is_frequency(node: object) -> bool:
    """Whether a part of a parsed sentence says how often, as `never` and `often` do."""
    return isinstance(node, Token) and node.type.lower() in FREQUENCIES
