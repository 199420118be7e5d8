"""The knowledge base language: YAML and sentences in, validated and frozen data out.

Nothing here knows a scene. Every mistake is an `InputError` with its file and line, and feature
names, which depend on the scene, are checked later by `check_features`.
"""

from csp_iu.language.documents import Document, parse_document, read_document
from csp_iu.language.expressions import Expression, parse_condition, parse_number
from csp_iu.language.features import check_features, used_features
from csp_iu.language.knowledge import (
    Color,
    KnowledgeBase,
    Label,
    Look,
    Method,
    Outline,
    PartModel,
    Range,
)
from csp_iu.language.loading import (
    KnowledgeSource,
    add_rules,
    bundled_names,
    load_knowledge,
    parse_knowledge,
)
from csp_iu.language.measures import MEASURES, Area, BorderShare, EdgeContact, Measure, Related
from csp_iu.language.rules import (
    Containment,
    EdgeBan,
    Exclusion,
    Matrix,
    ObjectBound,
    PairBan,
    PartRelation,
    Pattern,
    Rule,
    Shape,
    Tally,
    Total,
)
from csp_iu.language.schema import knowledge_schema
from csp_iu.language.source import Source
from csp_iu.language.terms import TOUCHES, LabelSet, Quantity, Relation, Threshold
from csp_iu.language.validation import ByShape, Section, validate

__all__ = [
    "MEASURES",
    "TOUCHES",
    "Area",
    "BorderShare",
    "ByShape",
    "Color",
    "Containment",
    "Document",
    "EdgeBan",
    "EdgeContact",
    "Exclusion",
    "Expression",
    "KnowledgeBase",
    "KnowledgeSource",
    "Label",
    "LabelSet",
    "Look",
    "Matrix",
    "Measure",
    "Method",
    "ObjectBound",
    "Outline",
    "PairBan",
    "PartModel",
    "PartRelation",
    "Pattern",
    "Quantity",
    "Range",
    "Related",
    "Relation",
    "Rule",
    "Section",
    "Shape",
    "Source",
    "Tally",
    "Threshold",
    "Total",
    "add_rules",
    "bundled_names",
    "check_features",
    "knowledge_schema",
    "load_knowledge",
    "parse_condition",
    "parse_document",
    "parse_knowledge",
    "parse_number",
    "read_document",
    "used_features",
    "validate",
]
