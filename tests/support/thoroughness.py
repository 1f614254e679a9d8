"""What SW_THOROUGH=1 adds to a run."""

import os

import pytest

THOROUGH = bool(os.environ.get("SW_THOROUGH"))

thorough = pytest.mark.skipif(not THOROUGH, reason="needs SW_THOROUGH=1")
