"""Times wordchoir and its baselines sequentially, each on one thread unless a part says otherwise.

    python benches/speed.py target/release/wordchoir [--shared DIR] [--only PART...]

Needs PyTorch, Yoyodyne and an idle machine. Times exclude PyTorch's start-up, but include Yoyodyne's.
wordchoir's prediction time is that of the whole process.
"""

import argparse
import csv
import json
import os
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from command import Language, Wordchoir, parse_rows, print_table, run

Rows = Iterator[list[object]]

LARGE: dict[str, object] = {"embedding": 100, "hidden": 300, "batch": 64, "steps": 200}
SMALL: dict[str, object] = {"embedding": 64, "hidden": 128, "batch": 32, "steps": 800}
# The baseline's LSTMs have 128 units each. A lattice member's LSTMs have `hidden` / 2 units.
LATTICE: dict[str, object] = {"type": "lattice", "embedding": 64, "hidden": 256, "batch": 16, "steps": 300}

LATTICE_BASELINE_SCRIPT = """
import argparse, runpy, sys, time, torch
torch.set_num_threads(1)
torch.set_flush_denormal(True)
baseline = runpy.run_path(sys.argv[1])
rows = baseline["read"](sys.argv[2])
for steps in 1, int(sys.argv[3]):
    started = time.perf_counter()
    baseline["train_member"](rows, {}, 0, argparse.Namespace(steps=steps, hallucinate=0))
print(16 * steps / (time.perf_counter() - started))
"""


@cache
def run_pytorch_baseline(train: Path, test: Path, **size: object) -> dict[str, float]:
    options = [f"--{key}={value}" for key, value in size.items()]
    return json.loads(run(sys.executable, Path(__file__).with_name("torch_attention.py"), train, test, *options).out)


def read_cmudict(data: Path) -> list[list[str]]:
    lines = (data / "formats/cmudict.dict").read_text(encoding="utf-8").splitlines()
    return [line.split(" #")[0].split(" ", 1) for line in lines]


def read_benchmark_rows(data: Path) -> dict[str, list[list[str]]]:
    """Returns the rows of each benchmark file by name. No recipe was tuned on them."""

    def read_files(*patterns: str) -> str:
        return "".join(file.read_text(encoding="utf-8") for pattern in patterns for file in data.glob(pattern))

    amharic = parse_rows(read_files(*(f"inflection2023/part1/data/amh.{part}" for part in ("trn", "dev", "tst"))))
    return {
        "amh": [[lemma, form, features] for lemma, features, form in amharic],
        "deu": parse_rows(read_files("inflection2020/*/*/deu.trn")),
        "cmudict": [row for row in read_cmudict(data) if "(" not in row[0]],
    }


def format_ratio(rate: float, baseline_rate: float) -> str:
    return f"{rate:,.0f} / {baseline_rate:,.0f} = {rate / baseline_rate:.2f}×"


@dataclass
class Benchmark:
    """Each method in PARTS yields the rows of one table, starting with its header."""

    wordchoir: Wordchoir
    languages: list[Language]
    shared: Path

    def time_attention(self) -> Rows:
        yield ["File", "Size", "Training, rows/s", "Prediction, rows/s", "Accuracy"]
        for language in self.languages:
            for size in LARGE, SMALL:
                directory, training = self.wordchoir.train_single(language.train, size)
                rate, accuracy = self.wordchoir.score_run(directory, language.test)
                baseline = run_pytorch_baseline(language.train, language.test, **size)
                yield [
                    language.name,
                    "/".join(map(str, size.values())),
                    format_ratio(training.parse_figure("rows/s"), baseline["train_rows_per_s"]),
                    format_ratio(rate, baseline["predict_rows_per_s"]),
                    f"{accuracy:.1f} / {baseline['accuracy']:.1f}",
                ]

    def time_lattice(self) -> Rows:
        yield ["File", "Training, rows/s"]
        for language in self.languages:
            rate = self.wordchoir.train_single(language.train, LATTICE)[1].parse_figure("rows/s")
            script = self.shared / "trials/edit_lattice.py"
            baseline = run(sys.executable, "-c", LATTICE_BASELINE_SCRIPT, script, language.train, LATTICE["steps"])
            yield [language.name, format_ratio(rate, float(baseline.out))]

    def time_ensemble(self) -> Rows:
        """Compares the default recipe and its distilled model with the PyTorch baseline at the SMALL size."""
        yield ["File", "Model", "Training on all cores, s", "Prediction, rows/s", "Accuracy", "MB"]
        for language in self.languages:
            teacher, training = self.wordchoir.train("--train", language.train, "--dev", language.dev)
            student = self.wordchoir.create_directory()
            distilling = run(self.wordchoir.binary, "distill", teacher, "--out", student)
            baseline = run_pytorch_baseline(language.train, language.test, **SMALL)["predict_rows_per_s"]
            for name, directory, process in ("ensemble", teacher, training), ("distilled", student, distilling):
                rate, accuracy = self.wordchoir.score_run(directory, language.test)
                megabytes = sum(file.stat().st_size for file in directory.rglob("*")) / 1e6
                yield [
                    language.name,
                    name,
                    round(process.seconds),
                    format_ratio(rate, baseline),
                    f"{accuracy:.1f}",
                    f"{megabytes:.1f}",
                ]

    def time_threads(self) -> Rows:
        yield ["File", "One thread, s", "Two threads, s", "Gain"]
        for language in self.languages:
            short_run_options = "--set=rounds=1", "--set=member.steps=300", "--set=labelling.sample=2000"
            options = "--train", language.train, "--dev", language.dev, *short_run_options
            serial, parallel = (self.wordchoir.train(*options, f"--threads={count}")[1].seconds for count in (1, 2))
            yield [language.name, f"{serial:.1f}", f"{parallel:.1f}", f"{serial / parallel:.2f}×"]

    def time_yoyodyne(self) -> Rows:
        """Trains two Yoyodyne models concurrently, then one lattice with more steps until it matches the better one."""
        yield ["Model", "Dev accuracy", "Seconds"]
        train, dev = (self.shared / f"data/conll2017/all/task1/finnish-{part}" for part in ("train-medium", "dev"))
        fit_command = [Path(sys.executable).with_name("yoyodyne"), "fit", "-c", self.shared / "peers/yoyodyne.yaml"]

        def train_yoyodyne(model: str) -> tuple[float, float]:
            directory = self.wordchoir.create_directory()
            options = f"--model={model}", f"--data.model_dir={directory}", f"--data.train={train}", f"--data.val={dev}"
            logger = "--trainer.logger=CSVLogger", f"--trainer.logger.save_dir={directory}"
            seconds = run(*fit_command, *options, *logger, OMP_NUM_THREADS="1").seconds
            (log,) = directory.rglob("metrics.csv")
            rows = csv.DictReader(log.read_text().splitlines())
            return 100 * max(float(row["val_accuracy"] or 0) for row in rows), seconds

        models = "SoftAttentionLSTMModel", "PointerGeneratorLSTMModel"
        with ThreadPoolExecutor() as executor:
            baseline_results = list(executor.map(train_yoyodyne, models))
        for model, (accuracy, seconds) in zip(models, baseline_results, strict=True):
            yield [model, f"{accuracy:.1f}", round(seconds)]
        target_accuracy, seconds = max(baseline_results)
        for steps in 100, 150, 200, 300, 400, 600, 800, 1600, 3200:
            options = "--train", train, "--dev", dev, "--threads=1", "--set=rounds=0"
            member = '--set=members=[{type="lattice", direction="forward"}]'
            training = self.wordchoir.train(*options, member, member={"steps": steps})[1]
            accuracy = float(re.findall(r"ensemble ([\d.]+)%", training.log)[0])
            if accuracy >= target_accuracy:
                break
        yield [
            f"One lattice, {steps} steps",
            accuracy,
            f"{training.seconds:.1f}, or {seconds / training.seconds:.0f}× sooner",
        ]

    def time_members(self) -> Rows:
        """GFLOP/s is the operation count of the matrix products, divided by the whole training time."""
        yield ["Member", "GFLOP/s", "Rows/s", "Rows/s with AVX2"]
        lexicon = self.shared / "data/formats/wikipron-fao.tsv"
        for member_type in "attention", "monotonic", "lattice", "transformer", "tagger":
            train = lexicon if member_type == "tagger" else self.languages[0].train
            member = SMALL | {"type": member_type, "steps": 300}
            native, avx2 = (self.wordchoir.train_single(train, member, simd)[1] for simd in ("", "avx2"))
            yield [
                member_type,
                *(
                    f"{rate:,.0f}"
                    for rate in (
                        native.parse_figure("GFLOP/s"),
                        native.parse_figure("rows/s"),
                        avx2.parse_figure("rows/s"),
                    )
                ),
            ]

    def time_search(self) -> Rows:
        yield ["Members", "Dev rows", "Children", "Mean member, %", "Seconds for a search"]
        train, dev = (self.shared / f"data/conll2017/all/task1/german-{part}" for part in ("train-medium", "dev"))
        options = "--train", train, "--dev", dev, "--config=yu2020-inflection", "--set=rounds=0"
        members = '--set=members=[{type="lattice", copies=50, embedding=32, hidden=48, batch=16, steps=200, rate=0.03}]'
        without_search, with_search = (
            self.wordchoir.train(*options, members, f"--set=selection={selection}")[1]
            for selection in ("all", "search")
        )
        # A round runs six searches in parallel: five for cross-validation, and one on all dev rows.
        seconds = (with_search.seconds - without_search.seconds) * min(os.cpu_count() or 1, 6) / 6
        yield [100, "1,000", "100,000", re.findall(r"mean member ([\d.]+)%", without_search.log)[0], f"{seconds:.1f}"]

    def time_stream(self) -> Rows:
        yield ["Rows", "Seconds on all cores", "Peak MB"]
        language, output_file = self.languages[0], self.wordchoir.scratch / "streamed.tsv"
        directory, _ = self.wordchoir.train_single(language.train, SMALL | {"type": "lattice", "steps": 300})
        rows, input_file = language.test.read_bytes(), self.wordchoir.scratch / "asked.tsv"
        for copies in 10, 100:
            with input_file.open("wb") as file:
                file.writelines([rows] * copies)
            process = run(self.wordchoir.binary, "predict", directory, input_file, "--output", output_file, "--force")
            yield [f"{copies * len(rows.splitlines()):,}", f"{process.seconds:.1f}", round(process.megabytes)]

    def prepare_large_file(self, name: str) -> tuple[Path, Path]:
        """Returns the training file and the evaluation file of `name`. CMUdict holds out a tenth of its words."""
        if name == "deu":
            (train,) = self.shared.glob("data/inflection2020/*/*/deu.trn")
            return train, train.with_suffix(".dev")
        entries: dict[str, list[str]] = {}
        for word, phones in read_cmudict(self.shared / "data"):
            word = word.split("(")[0]
            entries.setdefault(word, []).append(f"{word}\t{phones}\n")
        words = list(entries.values())
        random.Random(1).shuffle(words)
        train, test = (self.wordchoir.scratch / f"whole.{part}" for part in ("train", "test"))
        for path, part in (test, words[: len(words) // 10]), (train, words[len(words) // 10 :]):
            path.write_text("".join(line for word in part for line in word), encoding="utf-8")
        return train, test

    def time_large_file(self, name: str) -> Rows:
        yield ["File", "Rows", "Minutes on all cores", "Peak MB", "Accuracy"]
        train, test = self.prepare_large_file(name)
        directory, training = self.wordchoir.train("--train", train, *(["--dev", test] if name == "deu" else []))
        row_count, accuracy = len(train.read_bytes().splitlines()), self.wordchoir.score_run(directory, test)[1]
        yield [name, f"{row_count:,}", f"{training.seconds / 60:.1f}", round(training.megabytes), f"{accuracy:.2f}"]

    def time_deu(self) -> Rows:
        return self.time_large_file("deu")

    def time_cmudict(self) -> Rows:
        return self.time_large_file("cmudict")

    def time_growth(self) -> Rows:
        """Times each stage as the whole process of a minimal run that includes it, so reading is included too."""
        yield ["File", "Stage", "A tenth, s", "Whole, s", "A tenth, MB", "Whole, MB"]
        minimal_options = "--config=single", "--threads=1", "--set=dev_items=0", "--set=member.steps=1"
        stages = {
            "reading": ("deu cmudict", []),
            "aligning by edits": ("cmudict", ["--set=member.type=monotonic"]),
            "aligning by chunks, and counting n-grams": ("cmudict", ["--set=member.type=pair-ngram"]),
            "recombining": ("deu", ["--set=rounds=1", "--set=labelling.sample=1", "--set=labelling.items=1000000"]),
        }
        for stage, (names, options) in stages.items():
            for name in names.split():
                full_file, tenth_file = self.prepare_large_file(name)[0], self.wordchoir.scratch / "tenth.tsv"
                lines = full_file.read_bytes().splitlines(keepends=True)
                tenth_file.write_bytes(b"".join(lines[: len(lines) // 10]))
                runs = [
                    self.wordchoir.train("--train", file, *minimal_options, *options)[1]
                    for file in (tenth_file, full_file)
                ]
                yield [
                    name,
                    stage,
                    *(f"{process.seconds:.2f}" for process in runs),
                    *(round(process.megabytes) for process in runs),
                ]


PARTS = {
    "attention": Benchmark.time_attention,
    "lattice": Benchmark.time_lattice,
    "ensemble": Benchmark.time_ensemble,
    "threads": Benchmark.time_threads,
    "yoyodyne": Benchmark.time_yoyodyne,
    "members": Benchmark.time_members,
    "search": Benchmark.time_search,
    "stream": Benchmark.time_stream,
    "growth": Benchmark.time_growth,
    "deu": Benchmark.time_deu,
    "cmudict": Benchmark.time_cmudict,
}
# The default parts omit the two large files, which take 25 minutes.
DEFAULT_PARTS = [part for part in PARTS if part not in ("deu", "cmudict")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="holds peers/, trials/ and data/")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=DEFAULT_PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        languages = [
            Language.split(*entry, Path(scratch)) for entry in read_benchmark_rows(options.shared / "data").items()
        ]
        benchmark = Benchmark(Wordchoir(options.binary.resolve(), Path(scratch)), languages, options.shared)
        for part in options.only:
            rows = PARTS[part](benchmark)
            print_table(list(map(str, next(rows))), rows)


if __name__ == "__main__":
    main()
