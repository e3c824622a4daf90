"""Measures the CPU time and the peak memory of reading, filling and exporting a paradigm table, at two sizes.

Usage: python benches/tables.py target/release/wordchoir
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

LEMMA_COUNTS = (500, 5000)
EMPTY_FRACTION = 0.3
TENSES = {"PRS": "", "PST": "la", "FUT": "su"}
PERSONS = {"1SG": "m", "2SG": "s", "3SG": "pa", "1PL": "muk", "2PL": "suk", "3PL": "par"}
TRAIN = "train --train table.csv --config single --set member.type=rules --set validation.folds=0 --out run"
FILL = "fill run --threads 1 --force"
COMMANDS = {
    "`check`, CSV": "check table.csv",
    "`fill`, CSV to CSV": f"{FILL} table.csv --output filled.csv",
    "`fill`, CSV to xlsx": f"{FILL} table.csv --output filled.xlsx",
    "`fill`, filled xlsx to xlsx": f"{FILL} filled.xlsx --output refilled.xlsx",
    "`fill --format unimorph`": f"{FILL} table.csv --format unimorph --output export.tsv",
    "`fill --format paralex`": f"{FILL} table.csv --format paralex --output export",
    "`fill --format hunspell`": f"{FILL} table.csv --format hunspell --output export.dic",
}


def write_table(path: Path, lemma_count: int) -> None:
    """Writes invented verbs under a header of two rows."""
    rng = random.Random(lemma_count)
    rows = [
        ["Lemma", "POS", *(tense if person == "1SG" else "" for tense in TENSES for person in PERSONS)],
        ["", "", *(person for _ in TENSES for person in PERSONS)],
    ]
    for _ in range(lemma_count):
        stem = "".join(rng.choice("ptkdmnlrsv") + rng.choice("aeiouö") for _ in range(3))
        forms = [stem + tense + person for tense in TENSES.values() for person in PERSONS.values()]
        rows.append([stem + "na", "verb", *("" if rng.random() < EMPTY_FRACTION else form for form in forms)])
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def measure_command(binary: Path, arguments: str, directory: Path) -> tuple[float, int]:
    """Returns the CPU seconds and the peak memory in MB."""
    command = [str(binary), *arguments.split()]
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"command failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as name:
        for lemma_count in LEMMA_COUNTS:
            directory = Path(name, str(lemma_count))
            directory.mkdir()
            write_table(directory / "table.csv", lemma_count)
            # With a run that has the table's forms, `fill` trains nothing.
            measure_command(binary, TRAIN, directory)
            for label, arguments in COMMANDS.items():
                results[label].append(measure_command(binary, arguments, directory))
    for label, ((small_seconds, small_memory), (large_seconds, large_memory)) in results.items():
        print(f"| {label} | {small_seconds:.2f}, {large_seconds:.2f} | {small_memory}, {large_memory} |")


if __name__ == "__main__":
    main()
