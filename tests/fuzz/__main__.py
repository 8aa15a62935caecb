"""`python -m tests.fuzz NAME --seconds N`. Needs atheris, and stops at the first find."""

import argparse
import sys
import tempfile
from pathlib import Path

import atheris

from tests.fuzz.seeds import SEEDS, WORDS


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("name", choices=SEEDS)
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument("--folder", type=Path, help="keeps the corpus and any find, between runs")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.mkdtemp(prefix=f"sayso-fuzz-{options.name}-"))
    corpus, words = folder / "corpus", folder / "words"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[options.name]()):
        (corpus / f"seed-{number}").write_text(seed, encoding="utf-8")
    words.write_text("".join(f'"{_escaped(word)}"\n' for word in WORDS[options.name]))
    flags = [f"-max_total_time={options.seconds}", "-max_len=2000", "-timeout=10"]
    flags += [f"-dict={words}", f"-artifact_prefix={folder}/", "-print_final_stats=1"]

    # Left open while it runs, since much of Sayso is imported only when it is first needed.
    with atheris.instrument_imports(include=["sayso"], enable_loader_override=False):
        from tests.fuzz.targets import TARGETS

        target = TARGETS[options.name]
        arguments = [sys.argv[0], str(corpus), *flags]
        atheris.Setup(arguments, lambda data: target(data.decode(errors="ignore")))
        atheris.Fuzz()


def _escaped(word):
    return "".join(f"\\x{byte:02x}" for byte in word.encode())


if __name__ == "__main__":
    main()
