"""Runs the wordchoir command, and measures its time and memory use."""

import contextlib
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Finished:
    out: str
    log: str
    seconds: float
    megabytes: float

    def parse_figure(self, unit: str) -> float:
        """Returns the first number in standard error that is followed by `unit`."""
        return float(re.findall(rf"([\d.]+) {unit}", self.log)[0])


def run(*command: object, **environment: str) -> Finished:
    """Runs `command` to completion. Raises RuntimeError, with its output, if the exit status is not 0."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log, ThreadPoolExecutor() as executor:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=out, stderr=log, env=os.environ | environment)
        peak = executor.submit(poll_peak_megabytes, child.pid)
        status = child.wait()
        seconds = time.perf_counter() - started
        out.seek(0)
        log.seek(0)
        if status:
            raise RuntimeError(out.read() + log.read())
        return Finished(out.read(), log.read(), seconds, peak.result())


def poll_peak_megabytes(process: int) -> float:
    """Polls the peak resident memory of the process with id `process` until it exits.

    `wait4` is unsuitable, because the peak that it reports is never below that of this script.
    """
    peak = 0.0
    with contextlib.suppress(OSError):
        while match := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            peak = int(match[1]) / 1024
            time.sleep(0.02)
    return peak


@dataclass
class Language:
    name: str
    train: Path
    dev: Path
    test: Path

    @classmethod
    def split(cls, name: str, rows: list[list[str]], scratch: Path) -> "Language":
        """Writes 1,000 training, 500 dev and 10,000 test rows, all with distinct items, into `scratch`."""
        lines = list({(row[0], *row[2:]): "\t".join(row) + "\n" for row in rows}.values())
        random.Random(1).shuffle(lines)
        language = cls(name, *(scratch / f"{name}.{part}" for part in ("train", "dev", "test")))
        for path, start, end in (language.train, 0, 1000), (language.dev, 1000, 1500), (language.test, 1500, 11_500):
            path.write_text("".join(lines[start:end]), encoding="utf-8")
        return language


def parse_rows(text: str) -> list[list[str]]:
    return [line.split("\t") for line in text.splitlines() if line]


@dataclass
class Wordchoir:
    binary: Path
    scratch: Path

    def create_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def train(self, *options: object, member: dict[str, object] | None = None, simd: str = "") -> tuple[Path, Finished]:
        directory = self.create_directory()
        settings = [f"--set=member.{key}={value}" for key, value in (member or {}).items()]
        return directory, run(self.binary, "train", "--out", directory, *options, *settings, WORDCHOIR_SIMD=simd)

    def train_single(self, train: Path, member: dict[str, object], simd: str = "") -> tuple[Path, Finished]:
        """Trains one member on one thread. No rows are held out, which matches the PyTorch baselines."""
        options = "--train", train, "--config=single", "--threads=1", "--set=dev_items=0"
        return self.train(*options, member=member, simd=simd)

    def score_run(self, directory: Path, test: Path) -> tuple[float, float]:
        """Returns the rows per second of a whole `predict` process on one thread, and the accuracy on `test`."""
        predictions = self.scratch / "answers.tsv"
        predictions.unlink(missing_ok=True)
        seconds = run(self.binary, "predict", directory, test, "--threads=1", "--output", predictions).seconds
        scores = json.loads(run(self.binary, "evaluate", "--gold", test, "--predicted", predictions, "--json").out)
        return scores["rows"] / seconds, scores["accuracy"]


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, and flushes after each row."""
    print("\n|", " | ".join(names), "|\n|" + "---|" * len(names))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
