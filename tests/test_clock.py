import pytest

from sayso import InputError
from sayso.base.clock import moment


@pytest.mark.parametrize("text", ["9999-12-31", "0001-01-01T00:00+14:00"])
def test_a_time_at_the_edge_of_the_calendar_is_refused_in_words(text):
    with pytest.raises(InputError, match="is not a time"):
        moment(text, 0)
