import pytest

from tests.company.company import Company


@pytest.fixture
def company(workspace):
    company = Company("hr", "sales")
    yield company
    company.home.close()
