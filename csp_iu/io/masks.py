"""Masks: a label for each pixel. They are read in any form, and written back in the same."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import BandsError, InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.folders import PICTURE_SUFFIXES
from csp_iu.io.legends import GREY, IGNORED, Legend, colour_legend, decode, value_legend
from csp_iu.io.map_classes import with_classes
from csp_iu.io.paths import holds_annotations, source_path
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.formats import PixelSource, write_stored
from csp_iu.io.pixels.stored import Stored, colour_codes, distinct_values, note_left_out
from csp_iu.io.volumes.reading import read_codes
from csp_iu.io.volumes.voxels import slabs
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import LegendEntry
from csp_iu.placement import Placement
from csp_iu.scene import mask_objects
from csp_iu.scene.spreading import nearest_old_pixels

if TYPE_CHECKING:
    from csp_iu.io.annotations.objects import LabelledShapes

_OPEN = -2  # Neither a label nor ignored, so it differs from whatever a pixel becomes.


@dataclass(frozen=True, eq=False)
class Mask:
    """`labels` (H, W) holds positions in the knowledge base's labels, and -1 where ignored.

    A mask that was flattened from an annotation file keeps its `shapes`.
    """

    labels: Ints
    stored: Stored
    legend: Legend
    orientation: int | None
    shapes: "LabelledShapes | None" = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def georeference(self) -> Georeference | None:
        return self.stored.georeference

    @property
    def placement(self) -> Placement | None:
        return self.stored.placement

    @cached_property
    def void(self) -> Bools | None:
        """The pixels that `ignore` lists, as against nodata. None if there are none."""
        if self.shapes is not None or self.labels.min() > IGNORED:
            return None
        void: Bools = self.labels == IGNORED
        if (valid := self.stored.valid()) is not None:
            void &= valid
        return void if void.any() else None

    @cached_property
    def void_if_erased(self) -> Bools | None:
        """`void`, with the labelled pixels that would be void too if `redrawn` erased them."""
        if self.void is None:
            return None
        if np.array_equal(self.void, self.labels == IGNORED):
            return np.ones_like(self.void)
        return np.asarray(self.void[tuple(self._nearest_unlabelled)])

    @cached_property
    def _nearest_unlabelled(self) -> Ints:
        from scipy.ndimage import distance_transform_cdt

        is_labelled = self.labels != IGNORED
        return np.asarray(
            distance_transform_cdt(is_labelled, return_distances=False, return_indices=True)
        )

    @cached_property
    def codes(self) -> Ints:
        """Each labelled pixel's code in the legend. For a label with instances, that is its id."""
        return np.where(self.labels != IGNORED, self._stored_codes(), 0).astype(np.int64)

    def _stored_codes(self) -> NDArray[Any]:
        stored = self.stored
        if not self.legend.by_colour or stored.channels.shape[-1] == 3:
            return stored.codes("a mask")
        if stored.palette is not None:
            return np.asarray(colour_codes(stored.palette)[stored.pixels[..., 0]])
        return colour_codes(stored.channels.repeat(3, axis=-1))

    def spare_ids(self) -> Iterator[int]:
        """Codes that mean nothing yet, in this mask or in its legend."""
        taken = {*chain(*self.legend.codes), *self.legend.ignored, self.stored.nodata}
        taken.update(distinct_values(self.codes, None).tolist())
        taken.update(distinct_values(self.stored.codes("a mask"), None).tolist())
        return (code for code in count(1) if code not in taken)

    def reads_alike(self, legend: Legend) -> bool:
        """Whether another legend gives every pixel the label that it has."""
        valid = self.stored.valid()
        kept = slice(None) if valid is None else valid.ravel()
        codes = replace(self, legend=legend)._stored_codes().ravel()[kept]
        used, first = np.unique(codes, return_index=True)
        return np.array_equal(legend.labels_of(used), self.labels.ravel()[kept][first])

    def can_hold(self, labels: Ints) -> bool:
        """Whether one band has a value for each of these labels, under this legend."""
        if all(self.legend.codes) and not self.legend.by_colour:
            return True
        codes = [self.legend.codes[at] for at in distinct_values(labels, labels != IGNORED)]
        needs_greys = self.legend.by_colour and self.stored.palette is None
        return all(own and not (needs_greys and own[0] % GREY) for own in codes)

    def opened(self, cells: Bools) -> "Mask":
        """This mask, such that `redrawn` writes these pixels anew, even if they are missing."""
        if not cells.any():
            return self
        pixels, gaps = self.stored.pixels, self.stored.gaps
        if self.stored.has_alpha:
            pixels = pixels.copy()
            pixels[cells, -1] = np.iinfo(pixels.dtype).max
        stored = replace(self.stored, pixels=pixels, gaps=None if gaps is None else gaps * ~cells)
        return replace(self, labels=np.where(cells, _OPEN, self.labels), stored=stored)

    def redrawn(self, labels: Ints, kb: KnowledgeBase, ids: Ints | None = None) -> Stored:
        """This mask in its own form, with new labels, and new `ids` for a label with instances.

        Other pixels keep their values. If that form has no code for a new label, all labels are
        given as their values.
        """
        cells = self._cells_changed(labels, kb, ids)
        is_erased = labels.flat[cells] == IGNORED
        stored, changed = self._with_ignored(cells[is_erased]), cells[~is_erased]
        if not len(changed):
            return with_classes(stored, self.legend, kb)
        if not all(self.legend.codes[position] for position in np.unique(labels.flat[changed])):
            picture = _label_picture(labels, kb, self.georeference, ids, self.placement)
            return _keeping_void(picture, self.void_if_erased, kb)
        new_codes = self._new_codes(labels, changed, kb, ids)
        codes, first, which = np.unique(new_codes, return_index=True, return_inverse=True)
        positions = labels.flat[changed[first]]
        colours = np.array([kb.labels[position].color for position in positions])
        stored, values = _with_room_for(stored, self.legend, codes, colours)
        if _is_nodata(stored, values).any():
            name = kb.labels[positions[_is_nodata(stored, values).argmax()]].name
            problem = f"'{name}' cannot be written, since its value is this mask's nodata"
            raise InputError(f"{problem}; give the mask another nodata value", stored.path)
        pixels = stored.pixels.copy()
        pixels.reshape(-1, pixels.shape[-1])[changed, : values.shape[1]] = values[which]
        if not stored.structures:
            return with_classes(replace(stored, pixels=pixels), self.legend, kb)
        listed = {0, *(each.value for each in stored.structures)}
        written = zip(codes.tolist(), (kb.labels[at] for at in positions), strict=True)
        new = [
            LegendEntry(each.name, code, each.color) for code, each in written if code not in listed
        ]
        return replace(stored, pixels=pixels, structures=(*stored.structures, *new))

    def _cells_changed(self, labels: Ints, kb: KnowledgeBase, ids: Ints | None) -> Ints:
        """The flat indices of the labelled pixels that change, found a slab at a time."""
        parts = []
        for slab in slabs(self.shape):
            differs = labels[slab] != self.labels[slab]
            if ids is not None:
                differs |= (labels[slab] == kb.instance_label) & (ids[slab] != self.codes[slab])
            differs &= self.labels[slab] != IGNORED
            parts.append(slab.start * labels[0].size + np.flatnonzero(differs))
        return np.concatenate(parts)

    def _new_codes(self, labels: Ints, changed: Ints, kb: KnowledgeBase, ids: Ints | None) -> Ints:
        """Each changed pixel's: that of the object which it joins, or else its label's first."""
        positions = labels.flat[changed]
        codes = np.array([own[0] if own else 0 for own in self.legend.codes])[positions]
        if any(len(self.legend.codes[position]) > 1 for position in np.unique(positions)):
            sources = nearest_old_pixels(labels, self._marked(changed), kb.connectivity)
            codes[sources >= 0] = self._stored_codes().flat[sources[sources >= 0]]
        if ids is not None:
            codes = np.where(positions == kb.instance_label, ids.flat[changed], codes)
        return np.asarray(codes)

    def _with_ignored(self, erased: Ints) -> Stored:
        """Each erased pixel copies the nearest ignored one, however the file marks those."""
        if not len(erased):
            return self.stored
        targets, sources = np.unravel_index(erased, self.shape), self._nearest_to(erased)
        pixels, gaps = self.stored.pixels.copy(), self.stored.gaps
        pixels[targets] = pixels[sources]
        if gaps is not None:
            gaps = gaps.copy()
            gaps[targets] = gaps[sources]
        return replace(self.stored, pixels=pixels, gaps=gaps)

    def _nearest_to(self, erased: Ints) -> tuple[Ints, ...]:
        """A distance transform takes 12 bytes a voxel, so a volume is first searched locally."""
        marked = self._marked(erased)
        if marked.ndim > 2 and self.stored.valid() is None:
            unlabelled = (marked | (self.labels == IGNORED)).view(np.int8)
            if (sources := nearest_old_pixels(unlabelled, marked, 8)).min() >= 0:
                return np.unravel_index(sources, self.shape)
        return tuple(self._nearest_unlabelled[:, marked])

    def _marked(self, cells: Ints) -> Bools:
        marked = np.zeros(self.shape, np.bool_)
        marked.flat[cells] = True
        return marked


def read_mask(
    source: PixelSource,
    kb: KnowledgeBase,
    *,
    sparse: bool = False,
    grid: OnGrid | None = None,
    notes_gaps: bool = True,
) -> Mask:
    """Read labels by value or colour from pixels, or by name from annotations.

    With `sparse`, what no annotation covers is ignored even if there is a label `background`.
    `grid` is the image's, for annotations that state no size.
    """
    if (path := source_path(source)) is not None and holds_annotations(path):
        from csp_iu.io.annotations.drawing import draw_annotations

        shapes, orientation = draw_annotations(path, kb, sparse, grid)
        drawn, picture = flattened(shapes, grid.georeference if grid else None)
        return Mask(drawn, replace(picture, path=path), value_legend(kb), orientation, shapes)
    stored = read_codes(source, partial(_could_be_colours, kb), grid, kb)
    greys_are_ids = kb.instance_label is not None and not any(colour_legend(kb).codes)
    if (stored.channels.dtype != np.uint8 or greys_are_ids) and not stored.is_stack:
        stored = stored.without_copies()  # They cannot be colours.
    valid = stored.valid()
    try:
        labels, legend = decode(stored, valid, kb)
    except InputError as error:
        if _may_hold_dates(stored):
            raise BandsError(error.problem, error.file) from None
        raise
    if notes_gaps and valid is not None and (why := why_left_out(stored, valid, legend, kb)):
        note_left_out(stored.path, valid, why)
    if legend.by_colour:
        stored = replace(stored, pixels=stored.as_shown(stored.pixels), levels=None)
    return Mask(labels, stored, legend, stored.orientation)


def _may_hold_dates(stored: Stored) -> bool:
    is_picture = stored.path is not None and stored.path.suffix.lower() in PICTURE_SUFFIXES
    return stored.channels.shape[-1] > 1 and stored.placement is None and not is_picture


def flattened(shapes: "LabelledShapes", georeference: Georeference | None) -> tuple[Ints, Stored]:
    """The label on top at each pixel, and a picture of those labels."""
    kb, drawn = shapes.kb, shapes.flattened()
    instances = None if kb.instance_label is None else shapes.numbered(kb.instance_label)
    return drawn, _label_picture(drawn, kb, georeference, instances)


def _could_be_colours(kb: KnowledgeBase, array: NDArray[Any]) -> bool:
    """Whether an array of three axes is a picture, rather than a volume of label values."""
    if array.shape[2] not in (3, 4):
        return False
    is_grey = array.shape[2] == 3 and not np.ptp(array.astype(np.float64), axis=2).any()
    values = [*kb.used_values, *value_legend(kb).ignored]
    are_values = np.isin(array, values).all()
    return is_grey or not are_values or any(label.states_color for label in kb.labels)


def why_left_out(stored: Stored, valid: Bools, legend: Legend, kb: KnowledgeBase) -> str | None:
    """None if `ignore` lists them. Nodata that hides a label's value is more often a slip."""
    why = "nodata" if stored.palette is None and not stored.has_alpha else "transparent or nodata"
    if legend.by_colour or stored.has_alpha:
        return why
    labels = set(legend.labels_of(distinct_values(stored.codes("a mask"), ~valid)).tolist())
    owners = sorted(labels - {legend.rest})  # Any value at all would be an id.
    if hidden := [kb.labels[label].name for label in owners if label >= 0]:
        why += f", though they have the value of {' or '.join(hidden)}"
    return None if labels == {IGNORED} else why


def write_labels(
    path: str | PathLike[str],
    labels: Ints,
    kb: KnowledgeBase,
    georeference: Georeference | None = None,
    instances: Ints | None = None,
    void: Bools | None = None,
    placement: Placement | None = None,
) -> list[Path]:
    """Write label positions (H, W) as their values, with their colours. Returns the files.

    -1 becomes nodata, but where it is `void` it is written as something that `ignore` lists.
    """
    picture = _label_picture(labels, kb, georeference, instances, placement)
    return write_stored(path, _keeping_void(picture, void, kb))


def labels_suffix(
    kb: KnowledgeBase, georeference: Georeference | None = None, placement: Placement | None = None
) -> str:
    if placement is not None:
        return str(placement.form.for_labels().suffix)
    fits_a_palette = _values(kb).dtype == np.uint8 and kb.instance_label is None
    return ".png" if georeference is None and fits_a_palette else ".tif"


def label_values(labels: Ints, kb: KnowledgeBase, instances: Ints | None = None) -> Ints:
    """The labels' first values. For -1 it is a value under `ignore`, or else one that no label has.

    Each object of a label with instances gets an id. `instances` tells those objects apart, where
    they are not simply the label's connected pieces.
    """
    table = _values(kb)
    if kb.instance_label is None or not (is_instance := labels == kb.instance_label).any():
        return table[labels]
    if instances is None:
        instances = mask_objects(np.where(is_instance, 0, -1), kb.connectivity).region_map
    distinct, number = np.unique(instances[is_instance], return_inverse=True)
    others = (label.values for label in kb.labels if not label.instances)
    taken = {*chain(*others), *kb.ignore, int(table[-1])}
    ids = np.fromiter((each for each in count(1) if each not in taken), np.int64, len(distinct))
    values = table.astype(np.promote_types(table.dtype, _smallest_dtype(ids)))[labels]
    values[is_instance] = ids[number]
    return values


def _values(kb: KnowledgeBase) -> Ints:
    """Each label's first value, then the one for no label, in the smallest dtype."""
    values, taken = [label.value for label in kb.labels], kb.used_values
    ceiling = 255 if max(values) <= 255 and kb.instance_label is None else 65535
    ignored = [value for value in kb.ignore if isinstance(value, int) and 0 <= value <= ceiling]
    spare = [*ignored, *range(ceiling, ceiling - 256, -1), max(taken) + 1]
    values.append(next(value for value in spare if value not in taken))
    return np.array(values, _smallest_dtype(np.array(values)))


def _smallest_dtype(values: Ints) -> np.dtype[Any]:
    low, high = int(values.min()), int(values.max())
    return np.min_scalar_type(high if low >= 0 else min(low, -high - 1, -129))


def _label_picture(
    labels: Ints,
    kb: KnowledgeBase,
    georeference: Georeference | None,
    instances: Ints | None = None,
    placement: Placement | None = None,
) -> Stored:
    if placement is not None:
        placement = replace(placement, form=placement.form.for_labels())
        legend = tuple(LegendEntry(each.name, each.value, each.color) for each in kb.labels)
        voxels = label_values(labels, kb, instances)[..., None]
        return Stored(voxels, placement=placement, structures=legend)
    values, palette = _values(kb), None
    if values.dtype in (np.uint8, np.uint16) and kb.instance_label is None:
        palette = np.full((np.iinfo(values.dtype).max + 1, 4), (0, 0, 0, 255), np.uint8)
        palette[values[:-1], :3] = [label.color for label in kb.labels]
        palette[values[-1], 3] = 0
    pixels = label_values(labels, kb, instances)[..., None]
    picture = Stored(pixels, palette=palette, nodata=int(values[-1]), georeference=georeference)
    first_values = Legend(tuple((each.value,) for each in kb.labels), (), rest=kb.instance_label)
    return with_classes(picture, first_values, kb)


def _keeping_void(picture: Stored, void: Bools | None, kb: KnowledgeBase) -> Stored:
    """A `_label_picture` whose void is ignored and not nodata, so that outlines stay outlines."""
    is_unlabelled = picture.pixels[..., 0] == picture.nodata
    if void is None or not kb.widest_outline or not (void := void & is_unlabelled).any():
        return picture
    taken = {*kb.used_values, *kb.ignore, *distinct_values(picture.pixels, None)}
    spare = (each for each in chain(range(255, -1, -1), count(256)) if each not in taken)
    nodata, value = next(spare), next(chain(value_legend(kb).ignored, spare))
    colour = next((each for each in kb.ignore if isinstance(each, tuple)), (0, 0, 0))
    picture = _with_values(picture, np.array([nodata, value]), np.zeros((2, 3), np.int64))
    pixels = picture.pixels.copy()
    pixels[is_unlabelled], pixels[void] = nodata, value
    if (palette := picture.palette) is not None:
        palette[value], palette[nodata] = (*colour, 255), (0, 0, 0, 0)
    return replace(picture, pixels=pixels, nodata=nodata)


def _with_room_for(
    stored: Stored, legend: Legend, codes: Ints, colours: Ints
) -> tuple[Stored, NDArray[Any]]:
    """What to store (k, channels) for these codes, and a form of the mask that can hold it."""
    if not legend.by_colour:
        return _with_values(stored, codes, colours), codes[:, None]
    rgb = codes[:, None] >> [16, 8, 0] & 255
    if stored.palette is not None:
        return _with_palette_entries(stored, stored.palette, rgb)
    if stored.channels.shape[-1] == 3:
        return stored, rgb
    if not np.ptp(rgb, axis=1).any():
        return stored, rgb[:, :1]
    return replace(
        stored, pixels=np.concatenate([stored.channels] * 2 + [stored.pixels], axis=-1)
    ), rgb


def _with_values(stored: Stored, values: Ints, colours: Ints) -> Stored:
    """Widen the dtype if these values need it, and colour their palette entries if unused."""
    pixels, palette = stored.pixels, stored.palette
    if (values.astype(pixels.dtype) != values).any():
        dtype = np.promote_types(pixels.dtype, _smallest_dtype(values))
        return replace(stored, pixels=pixels.astype(dtype), palette=None)
    if palette is None:
        return stored
    is_blank = (palette[values] == (0, 0, 0, 255)).all(axis=1) & ~np.isin(values, pixels)
    palette = palette.copy()
    palette[values[is_blank], :3] = colours[is_blank]
    return replace(stored, palette=palette)


def _with_palette_entries(
    stored: Stored, palette: NDArray[np.uint8], colours: Ints
) -> tuple[Stored, Ints]:
    """An entry (k, 1) for each colour: one in use that has it, or else a free one."""
    palette = palette.copy()
    is_taken = np.bincount(stored.pixels[..., 0].ravel(), minlength=len(palette)) > 0
    is_nodata = (palette[:, 3] == 0) | (np.arange(len(palette)) == stored.nodata)
    entries = []
    for colour in colours:
        matches = is_taken & (palette[:, :3] == colour).all(axis=1)
        choices = np.flatnonzero((matches if matches.any() else ~is_taken) & ~is_nodata)
        if not choices.size:
            raise InputError("this mask's palette is full; save it as RGB", stored.path)
        palette[choices[0], :3], is_taken[choices[0]] = colour, True
        entries.append(choices[:1])
    return replace(stored, palette=palette), np.array(entries)


def _is_nodata(stored: Stored, values: NDArray[Any]) -> Bools:
    """Which of these pixels (k, channels) would not count if the mask held them."""
    is_nodata = np.asarray((values == stored.nodata).all(axis=1))
    if stored.palette is not None:
        is_nodata |= stored.palette[values[:, 0], 3] == 0
    return is_nodata
