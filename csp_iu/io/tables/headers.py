"""How the names of columns are compared."""

ID_HEADERS = ("id", "region", "region_id", "segment", "segment_id")


def folded(name: str) -> str:
    """A name in lower case, with underscores for spaces."""
    return "_".join(name.casefold().split())
