"""Options are checked against the annotations of their method."""

from typing import Annotated

import numpy as np
import pytest

from csp_iu.errors import InputError
from csp_iu.registry import Span, checked_options, options_of


def method(
    data,
    *,
    steps: Annotated[int, Span(1, 1000)] = 1,
    size: Annotated[float, Span(1)] | None = None,
    priors: list[Annotated[float, Span(0, 1, above=True)]] | None = None,
):
    """Only its signature is used."""


def check(**options):
    return checked_options("trial", options, options_of(method), labels=2)


def test_options_take_their_annotated_types():
    found = check(steps=3.0, size=np.int64(4), priors=(1, 0.5))
    assert repr(found) == "{'steps': 3, 'size': 4.0, 'priors': [1.0, 0.5]}"


def test_an_option_with_no_value_is_left_out():
    assert check(steps=None) == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 1}, "unknown trial option 'step'; did you mean 'steps'?"),
        ({"data": 1}, "unknown trial option 'data'; choose from steps, size, priors"),
        ({"steps": 2.5}, "`steps` must be a whole number, from 1 to 1,000, not 2.5"),
        ({"steps": True}, "`steps` must be a whole number, from 1 to 1,000, not True"),
        ({"size": "big"}, "`size` must be a number, 1 or more, not 'big'"),
        ({"size": float("inf")}, "`size` must be a number, 1 or more, not inf"),
        ({"size": 10**400}, f"`size` must be a number, 1 or more, not {10**400}"),
        ({"priors": [0, 1]}, "`priors` must be a number, above 0 and at most 1, not 0"),
        ({"priors": 1}, "`priors` must be a valid list, not 1"),
        ({"priors": [1]}, "`priors` has 1 entries where there are 2 labels"),
    ],
)
def test_a_mistake_names_the_option_and_what_it_may_be(options, message):
    with pytest.raises(InputError) as caught:
        check(**options)
    assert str(caught.value) == message
