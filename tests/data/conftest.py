import pytest

from tests.data.support import SHOP, SHOP_ROWS, Tickets
from tests.store.conftest import database_url, engine, on_postgres  # noqa: F401


@pytest.fixture
def shop(workspace):
    """dana manages the customers 1 to 4, and omar manages 1 and 9."""
    workspace.write("sayso.yaml", SHOP)
    workspace.relate(*SHOP_ROWS)
    return workspace


@pytest.fixture
def tickets():
    with Tickets() as service:
        yield service
