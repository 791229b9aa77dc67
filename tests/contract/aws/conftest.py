import pytest


@pytest.fixture(params=["memory", pytest.param("boto3", marks=pytest.mark.emulator)])
def emulator_or_none(request):
    """A contract test runs twice: on the in-memory port, and on boto3's against the emulator."""
    return request.getfixturevalue("emulator") if request.param == "boto3" else None
