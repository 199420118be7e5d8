"""The strip that an object gives up, so as not to touch another where there is void."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.repairing.necks import ways

# In pixels. A strip that had to go further to find a host would be a thread.
LONGEST_DETOUR = 64
# The nearest host may itself be lost.
_HOSTS_A_STRIP = 3


def shore_strips(
    regions: Ints, own: int, other: int, is_facing: Bools, is_host: Bools
) -> Iterator[Bools]:
    """The strip, and then its ways along the void to regions that it could join, its *hosts*.

    Elsewhere a strip ends at a third object, but here it may end in the open.
    `regions` and `is_facing`, which marks the ends of the crossings, are images.
    """
    is_own = regions == own
    is_shore = is_own & ndimage.maximum_filter(regions < 0, 3)
    strip = is_own & ndimage.maximum_filter(regions == other, 3)
    strip |= is_shore & ndimage.maximum_filter(is_facing, 3)
    yield strip
    hosts = np.where(np.append(is_host, False)[regions], regions, -1)
    parts, count = ndimage.label(strip)
    contacts = np.bincount(parts[ndimage.binary_dilation(hosts >= 0)], minlength=count + 1)
    for part in np.flatnonzero(contacts[1:] == 0) + 1:
        found = ways(parts == part, hosts, is_shore | (hosts >= 0), LONGEST_DETOUR)
        for _, way in islice(found, _HOSTS_A_STRIP):
            yield is_shore & ndimage.maximum_filter(way, 3)
