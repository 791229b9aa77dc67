"""For tests that CI has no time for. `make test-slow` runs them."""

import os

import pytest

ON_REQUEST = pytest.mark.skipif("SEATRIAL_SLOW" not in os.environ, reason="make test-slow runs it")
