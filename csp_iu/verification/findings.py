"""What verification has to say about a knowledge base."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from csp_iu.language import Source


@dataclass(frozen=True)
class Finding:
    """An error is proved. `rules` are the statements at fault: sentences, matrices or ranges.

    `dimensions` is 2 where the proof holds only in a plane, and None where it holds in volumes too.
    """

    severity: Literal["error", "warning"]
    kind: str
    message: str
    labels: tuple[str, ...] = ()
    rules: tuple[Source, ...] = ()
    dimensions: int | None = None

    def in_the_plane(self) -> Self:
        """The same claim, made only of images of two dimensions."""
        return replace(self, message=f"in two dimensions, {self.message}", dimensions=2)
