"""Times training, prediction, `fill`, `augment` and `evaluate` through the command, Rust and Python, at two sizes.

    cargo build --release --bins --examples && pip install . pandas
    python benches/interfaces.py target/release [--only WORD...]

The data is generated, and the recipe has one small member, so that reading, conversion and output are a visible part of the time.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from command import print_table, run

Rows = Iterable[Sequence[str]]

SIZE_FACTOR = 10
SETTINGS = [
    'members=[{type="lattice",direction="forward"}]',
    "member.steps=60",
    "member.hidden=32",
    "member.embedding=16",
    "rounds=0",
    "validation.folds=0",
]
CASE_ENDINGS = {"NOM": "", "ACC": "n", "GEN": "ri", "DAT": "le", "ABL": "ta", "ESS": "na", "INS": "ko", "COM": "ne"}
ENDINGS = {
    f"N;{case};{number}": infix + ending
    for case, ending in CASE_ENDINGS.items()
    for number, infix in (("SG", ""), ("PL", "mi"))
}
COMMAND_NAMES = {"predict_rows": "predict", "fill_table": "fill"}


def generate_words(count: int, seed: int) -> list[str]:
    rng, words = random.Random(seed), dict[str, None]()
    while len(words) < count:
        words["".join(rng.choice("ptkmnslv") + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))] = None
    return list(words)


def generate_inflections(row_count: int, seed: int = 1) -> Rows:
    """Each lemma has four of its cells."""
    rng, lemmas = random.Random(seed), generate_words(row_count // 4, seed)
    return [(lemma, lemma + ENDINGS[cell], cell) for lemma in lemmas for cell in rng.sample(list(ENDINGS), 4)]


def generate_spellings(row_count: int) -> Rows:
    return [(word.replace("k", "c").replace("v", "w"), word) for word in generate_words(row_count, 1)]


def generate_table(lemma_count: int, given_fraction: float, seed: int) -> Rows:
    rng = random.Random(seed)
    rows = [
        [lemma, *(lemma + ending if rng.random() < given_fraction else "" for ending in ENDINGS.values())]
        for lemma in generate_words(lemma_count, seed)
    ]
    return [["lemma", *ENDINGS], *rows]


def generate_partial_paradigms(lemma_count: int) -> Rows:
    (_, *cells), *rows = generate_table(lemma_count, 0.2, 2)
    return [(lemma, form, cell) for lemma, *forms in rows for cell, form in zip(cells, forms)]


def list_words(count: int, seed: int) -> Rows:
    return [[word] for word in generate_words(count, seed)]


@dataclass
class Case:
    name: str
    unit: str
    size: int
    operation: str
    # Returns the input tables for a size, by parameter name.
    generate_tables: Callable[[int], dict[str, Rows]]
    task: str | None = None
    # The name of the training case whose run, at its usual size, this case loads.
    trained_by: str | None = None
    nbest: int = 1
    # Options that Rust and Python lack.
    command_options: list[str] = field(default_factory=list)


# fmt: off
CASES = [
    Case("train inflection", "rows", 1000, "train", lambda size: {"train": generate_inflections(size)}),
    Case("train a paradigm table", "lemmas", 100, "train", lambda size: {"train": generate_table(size, 0.9, 1)}),
    Case("train --related", "related rows", 10_000, "train",
         lambda size: {"train": generate_inflections(100), "related": generate_inflections(size, 3)}),
    Case("train string", "rows", 1000, "train", lambda size: {"train": generate_spellings(size)}, "string"),
    Case("train --target-words", "words", 20_000, "train",
         lambda size: {"train": generate_spellings(1000), "target_words": list_words(size, 1)}, "string"),
    Case("train analysis", "rows", 1000, "train", lambda size: {"train": generate_inflections(size)}, "analysis"),
    Case("predict string with target words", "words", 1000, "predict_rows",
         lambda size: {"input": list_words(size, 2)}, trained_by="train --target-words"),
    Case("predict analysis, 5 best", "forms", 1000, "predict_rows",
         lambda size: {"input": [row[1:2] for row in generate_inflections(size, 2)]}, trained_by="train analysis", nbest=5),
    Case("fill rows", "lemmas", 50, "fill",
         lambda size: {"input": generate_partial_paradigms(size)}, trained_by="train a paradigm table"),
    Case("fill a table", "lemmas", 50, "fill_table",
         lambda size: {"input": generate_table(size, 0.2, 2)}, trained_by="train a paradigm table"),
    Case("fill a table, to xlsx", "lemmas", 50, "fill_table", lambda size: {"input": generate_table(size, 0.2, 2)},
         trained_by="train a paradigm table", command_options=["--output={run}.xlsx", "--force"]),
    Case("fill, to Hunspell", "lemmas", 50, "fill_table", lambda size: {"input": generate_table(size, 0.2, 2)},
         trained_by="train a paradigm table", command_options=["--format=hunspell", "--output={run}.dic", "--force"]),
    Case("augment", "items", 300, "augment", lambda size: {}, trained_by="train inflection"),
    Case("evaluate string", "rows", 10_000, "evaluate",
         lambda size: {"gold": generate_spellings(size), "predicted": generate_spellings(size)}, "string"),
    Case("evaluate analysis", "rows", 10_000, "evaluate",
         lambda size: {"gold": generate_inflections(size), "predicted": generate_inflections(size)}, "analysis"),
]
# fmt: on


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_cpu_seconds(*command: object) -> float:
    start_seconds = get_child_cpu_seconds()
    run(*command)
    return get_child_cpu_seconds() - start_seconds


@dataclass
class Benchmark:
    build_directory: Path
    scratch: Path

    def write_tables(self, case: Case, size: int) -> dict[str, str]:
        paths = {}
        for name, rows in case.generate_tables(size).items():
            text = "".join("\t".join(row) + "\n" for row in rows)
            path = self.scratch / f"{name}{'-table' if text.startswith('lemma') else ''}.tsv"
            path.write_text(text)
            paths[name] = str(path)
        return paths

    def get_run_directory(self, case: Case, size: int, interface: str) -> Path:
        if case.trained_by is None:
            return self.scratch / f"{case.name} {size} {interface}"
        training_case = next(other for other in CASES if other.name == case.trained_by)
        directory = self.get_run_directory(training_case, training_case.size, "command")
        if not directory.exists():
            self.time_command(training_case, training_case.size)
        return directory

    def time_command(self, case: Case, size: int) -> float:
        directory = self.get_run_directory(case, size, "command")
        tables = self.write_tables(case, size)
        options_by_operation = {
            "train": [f"--out={directory}", *(f"--set={setting}" for setting in SETTINGS)],
            "predict_rows": [str(directory), f"--nbest={case.nbest}", "--confidence"],
            "augment": [str(directory), f"--items={size}", "--min-confidence=0"],
            "evaluate": [],
        }
        options = options_by_operation.get(case.operation, [str(directory)])
        options += [path if name == "input" else f"--{name.replace('_', '-')}={path}" for name, path in tables.items()]
        options += [option.format(run=directory) for option in case.command_options]
        options += [f"--task={case.task}"] * (case.task is not None) + ["--threads=1"] * (case.operation != "evaluate")
        command_name = COMMAND_NAMES.get(case.operation, case.operation)
        return measure_cpu_seconds(self.build_directory / "wordchoir", command_name, *options)

    def time_library(self, case: Case, size: int, interface: str) -> float:
        description = {
            "operation": case.operation,
            "run": str(self.get_run_directory(case, size, interface)),
            "tables": self.write_tables(case, size),
            "task": case.task,
            "settings": SETTINGS,
            "count": size if case.operation == "augment" else case.nbest,
        }
        if interface == "rust":
            return measure_cpu_seconds(self.build_directory / "examples/interfaces-driver", json.dumps(description))
        return float(run(sys.executable, Path(__file__).with_suffix("") / "driver.py", json.dumps(description)).out)

    def measure_case(self, case: Case) -> list[str]:
        sizes = case.size, case.size * SIZE_FACTOR
        cells = [" / ".join(f"{self.time_command(case, size):.2f}" for size in sizes)]
        for interface in "rust", "python":
            seconds = [] if case.command_options else [self.time_library(case, size, interface) for size in sizes]
            cells.append(" / ".join(f"{value:.2f}" for value in seconds))
        return [case.name, f"{case.size:,} {case.unit}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build_directory", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases whose name contains any of these")
    options = parser.parse_args()
    cases = [case for case in CASES if any(word in case.name for word in options.only)]
    print(f"CPU seconds on one thread, at the usual size / at {SIZE_FACTOR} times that size")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.build_directory.resolve(), Path(scratch))
        print_table(["Case", "Usual size", "Command", "Rust", "Python"], map(benchmark.measure_case, cases))


if __name__ == "__main__":
    main()
