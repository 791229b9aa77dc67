import pytest


@pytest.fixture(scope="session")
def explained_denials():
    """A test that provokes a refusal adds it here."""
    return []


@pytest.fixture(autouse=True)
def nothing_was_denied(request, explained_denials):
    """Steps carry on after some refusals, so a missing permission might fail no other assertion."""
    if "deployed_gate" not in request.fixturenames:
        yield
        return
    gate = request.getfixturevalue("deployed_gate")
    yield
    unexplained = [each for each in gate.emulator.denials() if each not in explained_denials]
    explained_denials.extend(unexplained)  # So that only one test fails for it.
    assert not unexplained
