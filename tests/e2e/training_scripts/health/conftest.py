import pytest

from tests.e2e.training_scripts.health.builders import Image


@pytest.fixture
def image(tmp_path):
    return Image(tmp_path)
