"""Whatever SQLite says that a statement touches, Sayso has checked."""

import os
from random import Random

from sayso.base.errors import InputError
from sayso.sql.analysis import Analyser
from sayso.sql.schema import Schema
from tests.sql.generated import SCHEMA, Generator, Oracle

SCRIPTS = 1500 * int(os.environ.get("SAYSO_TEST_ROUNDS", "1"))


def test_every_table_and_column_that_sqlite_reports_was_checked():
    analyser, oracle = Analyser(Schema(SCHEMA, "sqlite")), Oracle()
    generator = Generator(Random(os.environ.get("SAYSO_TEST_SEED", "0")))
    valid = compared = 0
    for _ in range(SCRIPTS):
        script = generator.script()
        if (touched := oracle.touched(script)) is None:
            continue
        valid += 1
        try:
            usage = analyser.usage(script)
        except InputError:
            continue
        compared += 1
        reads, writes, columns = touched
        assert reads <= usage.reads, script
        assert writes <= usage.writes, script
        assert columns <= usage.columns, script
    print(f"{compared:,} compared, of {valid:,} that SQLite takes")
    # Refusing everything would pass the comparison too.
    assert compared > 0.8 * valid > 0.2 * SCRIPTS
