"""Files of volumes. A reader gives voxels in the layout of their `Placement`, with its `form`."""
