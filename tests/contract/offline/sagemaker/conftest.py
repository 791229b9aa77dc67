import pytest

from tests.contract.offline.sagemaker.account import Account


@pytest.fixture(scope="session")
def account(emulator):
    return Account(emulator)


@pytest.fixture
def served(account, tmp_path):
    with account.serving(tmp_path) as served:
        yield served
