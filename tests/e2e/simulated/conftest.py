import logging

import pytest


@pytest.fixture(autouse=True)
def _no_logs():
    """These tests run steps by the ten thousand, and formatting their logs would take longer."""
    logging.disable()
    yield
    logging.disable(logging.NOTSET)
