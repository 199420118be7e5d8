import numpy as np
import pytest

from csp_iu import InputError
from csp_iu.geometry import Grid


def test_narrow_integers_name_the_same_pixel():
    assert Grid.of((240, 320)).cell_at((np.int16(10), np.int16(200))) == 64_010


@pytest.mark.parametrize("point", [(10.5, 20), "sky", (1, 2, 3), 7])
def test_a_point_is_two_whole_numbers(point):
    with pytest.raises(InputError, match="2 whole numbers"):
        Grid.of((240, 320)).cell_at(point)
