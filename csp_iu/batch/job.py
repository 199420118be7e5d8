"""One task on one input, and the plain outcome that comes back from whichever process ran it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from csp_iu.assumptions import Assumptions, assumed, assuming
from csp_iu.errors import CspIuError
from csp_iu.io.runs.earlier import Move
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.run import Run, running
from csp_iu.report.index import Card
from csp_iu.tasks.results import Exit, Record, Result, moves_record

if TYPE_CHECKING:
    from csp_iu.batch.inputs import Inputs

R = TypeVar("R", bound=Result)
# A text, or a text and its style. A line is one of these, or a list of them.
Piece = str | tuple[str, str]
Line = Piece | list[Piece]


class Tally(NamedTuple):
    """What one result adds to the summary of a folder."""

    status: str
    amounts: Mapping[str, float]


@dataclass(frozen=True)
class Outcome:
    """What is left of a result once it is written, or why its input was refused."""

    name: str
    exit: Exit
    error: str | None = None
    record: Record = field(default_factory=dict)  # only ever printed
    lines: Sequence[Sequence[tuple[str, str]]] = ()
    tally: Tally | None = None
    card: Card | None = None
    files: Sequence[Path] = ()
    moves: Sequence[Move] = ()
    is_final: bool = False
    is_reused: bool = False

    def to_dict(self) -> Record:
        """The result's record, with files under the names that the user knows them by."""
        record: Record = {"input": self.name, **self.record}
        if self.error is None:
            record |= {"input": self.name, "files": list(map(str, self.files))}
        else:
            record["error"] = self.error
        return record | moves_record(self.moves) | ({"reused": True} if self.is_reused else {})


@dataclass(frozen=True)
class Job(Generic[R]):
    """Functions here must be those of a module, or partials of them, so that they can travel.

    `task` takes the inputs' arguments, and `show` the input's name and the result. A job that
    `has_card` is listed in its folder's index even if its input is refused.
    """

    command: str
    inputs: "Inputs"
    task: Callable[..., R]
    show: Callable[[str, R], Iterable[Line]]
    outputs: Outputs = field(default_factory=Outputs)
    tally: Callable[[R], Tally] | None = None
    has_card: bool = False
    assumptions: Assumptions = field(default_factory=assumed)

    @property
    def replaced(self) -> list[Path]:
        """Every file that the job may replace. A GeoPackage is not replaced, but gains a layer."""
        extras = list(self.outputs.extras.values())
        if extras:
            from csp_iu.io.vectors.object_layers import adds_a_layer

            extras = [path for path in extras if not adds_a_layer(path)]
        return [*self.outputs.files.values(), *extras]

    def run(self, spared: Collection[Path] = ()) -> Outcome:
        """Do the work. Bad input is an outcome like any other, so that other jobs go on.

        `spared` are other jobs' inputs, which must stay where they are.
        """
        name, moves = self.inputs.name, list[Move]()
        owner = self.inputs.owner(self.command, updated=self.outputs.extras.values())
        try:
            with (
                assuming(**vars(self.assumptions)),
                running(Run.of(owner, self.outputs, moves, spared)) as run,
            ):
                result = self.task(**self.inputs.arguments())
                card = result.write_within(run, self.outputs)
                record = result.to_dict()
        except CspIuError as error:
            return self.refusal(str(error), moves)
        return Outcome(
            name,
            result.exit_status,
            record=record,
            lines=list(map(styled, self.show(name, result))),
            tally=self.tally(result) if self.tally else None,
            card=card,
            files=result.files,
            moves=moves,
            is_final=result.is_final,
        )

    def refusal(self, error: str, moves: Sequence[Move] = ()) -> Outcome:
        name, source = self.inputs.name, self.inputs.owner(self.command).source
        card = Card(name, source, error=error, command=self.command) if self.has_card else None
        return Outcome(name, Exit.BAD_INPUT, error, card=card, moves=moves)


AnyJob = Job[Any]


def styled(line: Line) -> list[tuple[str, str]]:
    """A line as texts that each have a style."""
    pieces = line if isinstance(line, list) else [line]
    return [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
