"""The largest inputs that csp-iu accepts. All lie well above real use."""

from dataclasses import dataclass
from os import PathLike

from csp_iu.errors import LimitError


@dataclass(frozen=True)
class Limit:
    """An upper limit on a number of things."""

    most: int
    things: str

    def check(
        self, number: int, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        if number > self.most:
            problem = f"too many {self.things}: {number:,}, where the limit is {self.most:,}"
            raise LimitError(problem, file, line)


PIXELS = Limit(1_000_000_000, "pixels")
VOXELS = Limit(1_000_000_000, "voxels")
SERIES_PIXELS = Limit(2_000_000_000, "pixels over all the dates of a series")
CHANNELS = Limit(10_000, "channels in a volume")
HEADER_BYTES = Limit(20_000_000, "bytes in the header of a volume")
REGIONS = Limit(20_000_000, "regions")
LABELS = Limit(1_000, "labels")
RULES = Limit(10_000, "rules")
EXPRESSION_DEPTH = Limit(100, "levels of nesting in an expression")
YAML_BYTES = Limit(10_000_000, "bytes in a YAML file")
YAML_DEPTH = Limit(50, "levels of nesting in a YAML file")
YAML_NODES = Limit(1_000_000, "values in a YAML file once its aliases are expanded")
TABLE_ENTRIES = Limit(200_000_000, "entries in a network's tables")
MODEL_BYTES = Limit(1_000_000_000, "bytes in a model file once it is decompressed")
STRING_SYMBOLS = Limit(2_000, "symbols in a string to parse")
GRAMMAR_SYMBOLS = Limit(2_000, "symbols in a grammar once its productions are cut into pairs")
CHART_ENTRIES = Limit(64_000_000, "entries in a parser's chart (grammar symbols × length squared)")
TREE_NODES = Limit(200_000, "nodes in a parse tree")
PATTERN_ITEMS = Limit(200, "names in a pattern")
PATTERN_STATES = Limit(10_000, "states in a pattern's automaton")
HISTORY_ARCS = Limit(5_000_000, "states times labels in the automaton of the rules about time")
PARCEL_LEVELS = Limit(200, "levels of splits in a block of parcels")
GENERATED_PARCELS = Limit(100_000, "parcels in a generated partition")
MESSAGES = Limit(2_000_000_000, "labels at the ends of a network's edges")
PART_CANDIDATES = Limit(3_000, "objects that could be one part of a model")
JSON_BYTES = Limit(2_000_000_000, "bytes in a JSON file")
OUTLINE_PIXELS = Limit(5_000_000, "pixels along the outline of a polygon")
SHAPE_PAIRS = Limit(20_000_000, "pairs of shapes that may overlap in one image")
PIXEL_BYTES = Limit(8_000_000_000, "bytes of pixels in a file once it is decompressed")
WORKING_PIXELS = Limit(16_000_000, "pixels for a classifier that does not resize (cut tiles)")
WEIGHT_BYTES = Limit(2_000_000_000, "bytes of weights once they are decompressed")
ANCESTORS = Limit(50, "knowledge bases that extend one another")
MODEL_PARTS = Limit(100, "parts in a model")
