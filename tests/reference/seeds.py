"""How many random cases to run: SAYSO_TEST_ROUNDS multiplies them, SAYSO_TEST_SEED moves them."""

import os


def seeds(quick):
    first = int(os.environ.get("SAYSO_TEST_SEED", "0"))
    return range(first, first + quick * int(os.environ.get("SAYSO_TEST_ROUNDS", "1")))
