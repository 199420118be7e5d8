import logging
import sys
from unittest.mock import MagicMock

import pytest

from csp_iu.errors import InputError
from csp_iu.evidence.descriptors.canvas import load_backbone


@pytest.fixture
def load(monkeypatch):
    """Loads through a stand-in for transformers, which logs its report as the real one does."""
    log = logging.getLogger("transformers_stand_in")
    library = MagicMock()
    library.logging.CRITICAL = logging.CRITICAL
    library.logging.set_verbosity = log.setLevel
    library.logging.get_verbosity = log.getEffectiveLevel
    for name in ("torch", "transformers", "transformers.utils"):
        monkeypatch.setitem(sys.modules, name, library)

    def with_report(**report):
        def from_pretrained(name, **options):
            log.warning("Some weights were newly initialized.")
            network = MagicMock()
            network.config.model_type = "dinov2"
            return network, {"missing_keys": [], "mismatched_keys": []} | report

        library.AutoModel.from_pretrained = from_pretrained
        return load_backbone.__wrapped__("folder")

    return with_report


@pytest.mark.parametrize(
    "report",
    [
        {"missing_keys": {"layernorm.bias"}},
        {"mismatched_keys": ["layernorm.bias"]},
        {"mismatched_keys": {("layernorm.bias", (8,), (16,))}},
    ],
)
def test_weights_that_did_not_load_are_refused_without_a_log_line(load, caplog, report):
    with pytest.raises(InputError, match=r"1 of its weights, such as layernorm\.bias"):
        load(**report)
    assert not caplog.text


def test_weights_that_features_do_not_use_may_differ(load):
    assert load(missing_keys=["embeddings.mask_token"], unexpected_keys=["classifier.bias"])
