"""Compares 100 further rows that `suggest` selects with 100 random ones, on CoNLL-SIGMORPHON 2017.

    python benches/suggest.py target/release/wordchoir CLONE RUNS LANGUAGE...

RUNS is the --out of `wordchoir suite conll2017 --sizes low`, with the default recipe.
The largest training file supplies the forms that a speaker would.
"""

import argparse
import random
import tempfile
from pathlib import Path

from command import Wordchoir, parse_rows, print_table, run


def compare_selections(wordchoir: Wordchoir, clone: Path, runs: Path, language: str) -> list[object]:
    low, high, dev = (clone / f"all/task1/{language}-{part}" for part in ("train-low", "train-high", "dev"))
    initial_run = runs / f"default/runs/{language}-low"
    known_items = {(row[0], row[2]) for row in parse_rows(low.read_text())}
    new_rows = {(row[0], row[2]): row for row in parse_rows(high.read_text()) if (row[0], row[2]) not in known_items}
    item_file, row_file = wordchoir.scratch / "items.tsv", wordchoir.scratch / "rows.tsv"
    item_file.write_text("".join(f"{lemma}\t{features}\n" for lemma, features in new_rows))
    suggested = parse_rows(run(wordchoir.binary, "suggest", initial_run, "--unlabeled", item_file).out)
    directories = [initial_run]
    for items in random.Random(1).sample(list(new_rows), 100), [(row[0], row[2]) for row in suggested]:
        row_file.write_text("".join("\t".join(new_rows[item]) + "\n" for item in items))
        directories.append(wordchoir.train("--train", low, row_file, "--dev", dev)[0])
    test_file = clone / f"answers/task1/{language}-uncovered-test"
    return [language, *(f"{wordchoir.score_run(directory, test_file)[1]:.1f}" for directory in directories)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in "binary", "clone", "runs":
        parser.add_argument(name, type=Path)
    parser.add_argument("languages", nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wordchoir = Wordchoir(options.binary.resolve(), Path(scratch))
        rows = (compare_selections(wordchoir, options.clone, options.runs, language) for language in options.languages)
        print_table(["Language", "100 rows", "100 more at random", "100 more suggested"], rows)


if __name__ == "__main__":
    main()
