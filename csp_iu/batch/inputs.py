"""An input with its partners, from the paths that a user gave to the arguments of a task."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from csp_iu.errors import InputError
from csp_iu.io.pairing import no_partner
from csp_iu.io.runs.names import LABELLING_ENDING, Outputs
from csp_iu.io.runs.owner import Owner, files_of, resolved
from csp_iu.io.runs.register import has_register, locked_register

if TYPE_CHECKING:
    from csp_iu.language import KnowledgeBase
    from csp_iu.network import Network
    from csp_iu.problem import Point, Scene


@dataclass(frozen=True)
class Inputs:
    """All that one job reads, and the stem of its outputs.

    `role` is the task's argument that takes the input, and `partners` are by argument too. A scene
    may have no `path`, but consist of `bands`, a `grid` or partners.
    """

    name: str = ""  # the input, as the user named it
    stem: str = ""
    role: Literal["scene", "mask", "network"] | None = None
    path: Path | None = None
    partners: Mapping[str, Path] = field(default_factory=dict)
    kbs: Sequence["KnowledgeBase"] = ()
    bands: Mapping[str, Path] = field(default_factory=dict)
    grid: tuple[int, int] | None = None
    points: Mapping["Point", str] = field(default_factory=dict)
    lacking: Sequence[Path] = ()  # the folders of partners that have none for this input

    @property
    def files(self) -> list[Path]:
        """Every file that is read."""
        return [*(each for path in self._data for each in files_of(path)), *self._knowledge]

    def owner(self, command: str, updated: Collection[Path] = ()) -> Owner:
        return Owner.of(command, self._data, self._knowledge, name=self.name, updated=updated)

    def outputs(
        self, folder: Path | None, endings: Collection[str], **extras: Path | None
    ) -> Outputs:
        return Outputs.in_folder(folder, self.stem, endings, **extras)

    def arguments(self) -> dict[str, Any]:
        """What the task is called with. A scene or a network is read now."""
        if self.lacking:
            raise no_partner(Path(self.name), self.lacking[0])
        given: dict[str, Any] = dict(self.partners)
        if self.kbs:
            given |= {"kb": self.kbs[0]} if len(self.kbs) == 1 else {"kbs": self.kbs}
        if self.points:
            given["pins"] = (self.points, given["pins"]) if "pins" in given else self.points
        if self.role == "mask":
            given[self.role] = self.path
        elif self.role is not None and self.kbs:
            given[self.role] = self._scene(given.pop("segments", None))
        elif self.role is not None:
            given[self.role] = self._network(given.pop("evidence", None))
        return given

    @property
    def _data(self) -> list[Path]:
        return [*filter(None, [self.path]), *self.bands.values(), *self.partners.values()]

    @property
    def _knowledge(self) -> list[Path]:
        return [path for kb in self.kbs for path in kb.files]

    @property
    def _labels(self) -> list[str]:
        """The names that mark a folder as one volume, with a file for each structure."""
        return [name for kb in self.kbs for name in kb.label_names]

    def _network(self, evidence: Path | None) -> "Network":
        from csp_iu.io.models import read_network

        assert self.path is not None
        return read_network(self.path, evidence)

    def _scene(self, segments: Path | None) -> "Scene":
        from csp_iu.io.models import is_model_file
        from csp_iu.io.scene_files import is_scene_file
        from csp_iu.problem import Scene

        if self.grid is not None:
            return Scene.grid(*self.grid)
        if self.bands and self.path is None:
            return Scene.from_bands(self.bands, segments)
        if self.path is not None and is_model_file(self.path):
            raise InputError("this is a model file; use solve, enumerate or count", self.path)
        if self.path is not None and is_scene_file(self.path):
            if segments is not None or self.bands:
                problem = "a scene file has its own regions; leave out --segments and --band"
                raise InputError(problem, self.path)
            return Scene.from_file(self.path)
        return Scene.from_image(self.path, segments, layers=self.bands)

    def for_masks(
        self, masks: Sequence[Path], output_folder: Path | None = None, **partners: Path | None
    ) -> list["Inputs"]:
        """A copy for each mask, with its partners by stem.

        What earlier runs wrote to `output_folder` for these inputs is no input itself.
        """
        leads = _find(masks, "mask", output_folder, self._labels)
        return replace(self, role="mask")._paired(leads, masks, partners)

    def for_scenes(
        self, images: Sequence[Path], output_folder: Path | None = None, **partners: Path | None
    ) -> list["Inputs"]:
        """`for_masks` for images. Without any, the bands, the grid, scores or segments lead."""
        if self.grid and (images or self.bands):
            raise InputError("a grid has no pixels; leave out images and --band")
        if self.grid and partners.get("segments"):
            raise InputError("a grid has its own regions; leave out --segments")
        leading = None
        if images:
            leads = _find(images, "image", output_folder)
            if self.bands and len(leads) > 1:
                raise InputError(f"--band adds a layer to one image, but there are {len(leads)}")
        elif self.bands:
            leads = _find(list(self.bands.values()), "image", None)[:1]
        elif self.grid:
            leads = [Path(f"grid-{self.grid[0]}x{self.grid[1]}")]
        elif leading := partners.get("scores"):
            leads = _find([leading], "scores", output_folder, self._labels)
        elif leading := partners.get("segments"):
            leads = _find([leading], "image", output_folder)
        else:
            raise InputError("nothing to work on; give an image, --band, --grid or --scores")
        return replace(self, role="scene")._paired(leads, images, partners, leading)

    def _paired(
        self,
        leads: list[Path],
        named: Sequence[Path],
        partners: Mapping[str, Path | None],
        leading: Path | None = None,
    ) -> list["Inputs"]:
        """`leads` were found under the `named` paths, or else under a `leading` partner."""
        from csp_iu.io import folders  # Solving a model file has no need of the pixel readers.

        places = {role: given for role, given in partners.items() if given is not None}
        paired = {
            role: leads
            if given == leading
            else folders.pair_by_stem(
                leads, given, folders.SUFFIXES[role], self._labels if role != "image" else ()
            )
            for role, given in places.items()
        }
        used = chain(leads, self.bands.values(), *paired.values())
        folders.note_passed_over([*named, *partners.values()], used)
        return [
            replace(
                self,
                name=str(lead),
                stem=stem,
                path=lead if named else None,
                partners={role: file for role in paired if (file := paired[role][at])},
                lacking=[places[role] for role in paired if paired[role][at] is None],
            )
            for at, (lead, stem) in enumerate(zip(leads, folders.output_stems(leads), strict=True))
        ]


def _find(
    named: Sequence[Path], role: str, folder: Path | None, labels: Sequence[str] = ()
) -> list[Path]:
    """The inputs, less those in the output folder that are results for other inputs.

    A file found in a folder is judged by its name, so that a lost register does not matter. One
    that the user named, perhaps through a wildcard, must also be in the register.
    """
    from csp_iu.io import folders

    found = folders.find_inputs(named, folders.SUFFIXES[role], labels)
    if folder is None:
        return found
    folder, stems = resolved(folder), set(folders.output_stems(found))
    parents = {parent for parent in {path.parent for path in found} if resolved(parent) == folder}
    suspects = {path: _endings(path.name, stems) for path in found if path.parent in parents}
    results = {path for path in suspects if any(map(LABELLING_ENDING.fullmatch, suspects[path]))}
    results -= set(named)
    if (doubtful := [path for path in suspects if suspects[path]]) and has_register(folder):
        with locked_register(folder) as register:
            results |= {path for path in doubtful if register.result_with(path.name)}
    return [path for path in found if path not in results]


def _endings(name: str, stems: Collection[str]) -> list[str]:
    """What follows each of these stems in a file's name, unless that is only a suffix."""
    dots = [at for at, letter in enumerate(name) if letter == "."]
    dots = dots if name.endswith(".labels") else dots[:-1]  # A folder of labels has no suffix.
    return [name[at + 1 :] for at in dots if name[:at] in stems]
