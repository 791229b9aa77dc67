import pytest

from tests.health.builders import Image


@pytest.fixture
def image(tmp_path):
    return Image(tmp_path)
