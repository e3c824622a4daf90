"""Compares the stated accuracy and the confidence with the true accuracy, on the CoNLL-SIGMORPHON 2017 test files.

    python benches/confidence.py target/release/wordchoir CLONE RUNS [--settings NAME...] [--languages NAME...]

Trains the default recipe into the directory RUNS. Repeating the command resumes it.
"""

import argparse
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from command import parse_rows, print_table, run

LANGUAGES = ["arabic", "finnish", "georgian", "german", "hindi", "italian", "khaling", "navajo", "russian", "turkish"]
# The task, the training size, and whether the dev file is given.
SETTINGS = {
    "100-rows": ("task1", "low", False),
    "10-paradigms": ("task2", "low", False),
    "50-paradigms": ("task2", "medium", False),
    "100-rows-dev": ("task1", "low", True),
}
HIGH_CONFIDENCE = 0.9


@dataclass
class Measurement:
    """Every figure is a percentage."""

    accuracy: float
    new_lemma_accuracy: float
    new_lemma_confidence: float
    estimate: float
    is_covered: bool
    calibration_error: float
    # For each row with high confidence, whether it is correct.
    confident_rows: list[bool]


def compute_calibration_error(rows: list[tuple[float, bool]]) -> float:
    """The gap between confidence and accuracy in each of ten equal-width bins, weighted by the bin's rows."""
    gaps: dict[int, float] = defaultdict(float)
    for confidence, is_correct in rows:
        gaps[min(int(10 * confidence), 9)] += confidence - is_correct
    return 100 * sum(map(abs, gaps.values())) / len(rows)


def measure_run(binary: Path, clone: Path, runs: Path, setting: str, language: str) -> Measurement:
    task, size, has_dev = SETTINGS[setting]
    train_file, directory = clone / f"all/{task}/{language}-train-{size}", runs / f"{setting}-{language}"
    test_file = clone / f"answers/{task}/{language}-uncovered-test"
    dev_options = ("--dev", clone / f"all/{task}/{language}-dev") if has_dev else ()
    summary = run(binary, "train", "--train", train_file, *dev_options, "--out", directory).out
    estimate, low, high = map(float, re.findall(r"new lemmas: ([\d.]+)%, likely (\d+) to (\d+)", summary)[0])

    output = directory.with_suffix(".tsv")
    run(binary, "predict", directory, test_file, "--confidence", "--output", output, "--force")
    predictions, gold_rows = (parse_rows(file.read_text(encoding="utf-8")) for file in (output, test_file))
    rows = [(float(row[3]), row[1] == gold[1]) for row, gold in zip(predictions, gold_rows, strict=True)]
    training_lemmas = {row[0] for row in parse_rows(train_file.read_text(encoding="utf-8"))}
    new_lemma_rows = [row for row, gold in zip(rows, gold_rows, strict=True) if gold[0] not in training_lemmas]
    new_lemma_accuracy = 100 * mean(is_correct for _, is_correct in new_lemma_rows)
    return Measurement(
        accuracy=100 * mean(is_correct for _, is_correct in rows),
        new_lemma_accuracy=new_lemma_accuracy,
        new_lemma_confidence=100 * mean(confidence for confidence, _ in new_lemma_rows),
        estimate=estimate,
        is_covered=low <= new_lemma_accuracy <= high,
        calibration_error=compute_calibration_error(rows),
        confident_rows=[is_correct for confidence, is_correct in rows if confidence >= HIGH_CONFIDENCE],
    )


def summarize_setting(setting: str, measurements: list[Measurement]) -> list[object]:
    figures = [
        mean(result.accuracy for result in measurements),
        mean(abs(result.estimate - result.new_lemma_accuracy) for result in measurements),
        mean(abs(result.new_lemma_confidence - result.new_lemma_accuracy) for result in measurements),
        mean(result.calibration_error for result in measurements),
        100 * mean(is_correct for result in measurements for is_correct in result.confident_rows),
    ]
    coverage = f"{sum(result.is_covered for result in measurements)} of {len(measurements)}"
    return [setting, *(f"{figure:.1f}" for figure in figures), coverage]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in "binary", "clone", "runs":
        parser.add_argument(name, type=Path)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--languages", nargs="+", default=LANGUAGES)
    options = parser.parse_args()

    def measure_setting(setting: str) -> list[object]:
        paths = options.binary.resolve(), options.clone, options.runs
        return summarize_setting(setting, [measure_run(*paths, setting, language) for language in options.languages])

    names = "Accuracy", "Estimate error", "Confidence error", "Calibration error", "Accuracy at 0.9 or more", "Covered"
    print_table(["Training data", *names], map(measure_setting, options.settings))


if __name__ == "__main__":
    main()
