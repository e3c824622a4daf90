"""Benchmarks spelling normalization, segmentation and analysis with the `wordchoir` command.

    python benches/tasks.py normalization HISTNORM --icelandic-words FILE --out runs
    python benches/tasks.py segmentation SEGMENTATION2022 --out runs
    python benches/tasks.py analysis CONLL2017 --out runs [--self-train]

The directories are clones of coastalcph/histnorm, sigmorphon/2022SegmentationST and sigmorphon/conll2017.
Options that this script does not know are passed to `wordchoir train`. A finished trial is read from `--out`,
and an interrupted one resumes. Scores are computed here, independently of `wordchoir evaluate`.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Rows = list[list[str]]
Scores = dict[str, float]

NORMALIZATION_SETS = {
    "german": ("german-ridges", "combined.de.uniq"),
    "icelandic": ("icelandic-icepahc", None),
    "slovene": ("slovene-goo300k-bohoric", "combined.sl.uniq"),
}
NORMALIZATION_TOKEN_COUNT = 1000
WORD_LIST_SIZE = 4000


@dataclass
class Trial:
    name: str
    train: Rows
    dev: Rows
    test: Rows
    compute_scores: Callable[[Rows, Rows], Scores]
    train_options: list[str]
    predict_options: list[str]
    unlabeled: Rows | None = None


def read_rows(path: Path) -> Rows:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def write_rows(path: Path, rows: Rows) -> str:
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def to_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def preprocess_tokens(rows: Rows) -> Rows:
    """Follows Bollmann 2019: lowercase, NFC, no punctuation tokens, and zeros for digits that both sides share."""
    tokens = []
    for row in rows:
        pair = [to_nfc(cell.strip().lower()) for cell in row]
        is_punctuation = (all(unicodedata.category(character)[0] == "P" for character in cell) for cell in pair)
        if len(pair) < 2 or any(is_punctuation):
            continue
        if re.findall(r"\d", pair[0]) == re.findall(r"\d", pair[1]):
            pair = [re.sub(r"\d", "0", cell) for cell in pair]
        tokens.append(pair)
    return tokens


def score_tokens(gold: Rows, predicted: Rows) -> Scores:
    pairs = zip(gold, predicted, strict=True)
    return {"accuracy": 100 * statistics.mean(expected[1] == to_nfc(actual[1]) for expected, actual in pairs)}


def count_common_subsequence(left: list[str], right: list[str]) -> int:
    lengths = [0] * (len(right) + 1)
    for morpheme in left:
        previous = lengths[:]
        for index, other in enumerate(right):
            is_equal = morpheme == other
            lengths[index + 1] = previous[index] + 1 if is_equal else max(previous[index + 1], lengths[index])
    return lengths[-1]


def score_morphemes(gold: Rows, predicted: Rows) -> Scores:
    """The shared task's F1: the correct morphemes of a word are the longest common subsequence of the two lists."""
    words = [[re.split(" @@| ", row[1]) for row in pair] for pair in zip(gold, predicted, strict=True)]
    correct_count = sum(count_common_subsequence(expected, actual) for expected, actual in words)
    return {
        "F1": 200 * correct_count / sum(len(expected) + len(actual) for expected, actual in words),
        "accuracy": 100 * statistics.mean(expected == actual for expected, actual in words),
    }


def score_readings(gold: Rows, predicted: Rows) -> Scores:
    """Each gold row is compared with its own lemma and features only, even if its form has other gold rows."""

    def parse_row(row: list[str]) -> tuple[str, frozenset[str]]:
        return to_nfc(" ".join(row[0].split())), frozenset(row[2].split(";"))

    readings = defaultdict(list)
    for row in predicted:
        readings[row[1]].append(parse_row(row))
    pairs = [(parse_row(row), readings[row[1]][:5]) for row in gold]
    return {
        "lemma": 100 * statistics.mean(expected[0] == actual[0][0] for expected, actual in pairs),
        "both": 100 * statistics.mean(expected == actual[0] for expected, actual in pairs),
        "recall@5": 100 * statistics.mean(expected in actual for expected, actual in pairs),
    }


def list_normalization_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    datasets = arguments.data / "datasets"
    for language, (stem, list_name) in NORMALIZATION_SETS.items():
        paths = [datasets / "historical" / language / f"{stem}.{split}.txt" for split in ("train", "dev", "test")]
        train, dev, test = (preprocess_tokens(read_rows(path)) for path in paths)
        words = datasets / "modern" / list_name if list_name else arguments.icelandic_words
        options = ["--target-words", str(words)] if words and not arguments.no_target_words else []
        for chunk in range(arguments.chunks):
            start = chunk * len(train) // arguments.chunks
            name = f"{language}-{start}"
            yield Trial(name, train[start : start + NORMALIZATION_TOKEN_COUNT], dev, test, score_tokens, options, [])


def list_segmentation_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    paths = [arguments.data / "data" / f"ces.word.{split}.tsv" for split in ("train", "dev", "test.gold")]
    train, dev, test = map(read_rows, paths)
    yield Trial("czech", train, dev, test, score_morphemes, [], [])


def list_analysis_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    directory = arguments.data / "all" / "task1"
    for path in sorted(directory.glob("*-train-medium")):
        language = path.name.removesuffix("-train-medium")
        dev = read_rows(directory / f"{language}-dev")
        test = read_rows(arguments.data / "answers" / "task1" / f"{language}-uncovered-test")
        trial = Trial(language, read_rows(path), dev, test, score_readings, ["--task", "analysis"], ["--nbest", "5"])
        if arguments.self_train:
            test_forms = {row[1] for row in test}
            forms = [row[1] for row in read_rows(directory / f"{language}-train-high") if row[1] not in test_forms]
            trial.unlabeled = [[form] for form in forms[-WORD_LIST_SIZE:]]
        yield trial


def run_command(*command: str) -> float:
    """Returns the CPU time of `command`, in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_trial(trial: Trial, arguments: argparse.Namespace, train_options: list[str]) -> Scores:
    directory = arguments.out / trial.name
    result_path, run_path = directory / f"{arguments.split}.json", str(directory / "run")
    if result_path.exists():
        return dict(json.loads(result_path.read_text()))
    directory.mkdir(parents=True, exist_ok=True)
    options = [*trial.train_options, *train_options, "--threads", arguments.threads, "--out", run_path]
    for option, rows in [("train", trial.train), ("dev", trial.dev), ("unlabeled", trial.unlabeled)]:
        options += [f"--{option}", write_rows(directory / f"{option}.tsv", rows)] if rows else []
    train_seconds = run_command(arguments.binary, "train", *options)
    gold = trial.test if arguments.split == "test" else trial.dev
    gold_path, output_path = write_rows(directory / "gold.tsv", gold), directory / f"{arguments.split}-predicted.tsv"
    options = [*trial.predict_options, "--threads", arguments.threads, "--output", str(output_path), "--force"]
    predict_seconds = run_command(arguments.binary, "predict", run_path, gold_path, *options)
    scores = trial.compute_scores(gold, read_rows(output_path))
    scores |= {"train CPU s": train_seconds, "predict CPU s": predict_seconds}
    result_path.write_text(json.dumps(scores))
    return scores


def main() -> None:
    benchmarks = {
        "normalization": list_normalization_trials,
        "segmentation": list_segmentation_trials,
        "analysis": list_analysis_trials,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="use another directory for other options")
    parser.add_argument("--binary", default="wordchoir")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", default="", help="a regular expression for the names of the trials to run")
    parser.add_argument("--chunks", type=int, default=1, help="normalization: the number of evenly spaced samples")
    parser.add_argument("--icelandic-words", type=Path, help="normalization: a word list, which histnorm lacks")
    parser.add_argument("--no-target-words", action="store_true", help="normalization: use no word list")
    parser.add_argument("--self-train", action="store_true", help="analysis: self-train on forms of train-high")
    arguments, train_options = parser.parse_known_args()
    trials = [trial for trial in benchmarks[arguments.benchmark](arguments) if re.search(arguments.only, trial.name)]
    if not trials:
        parser.error(f"{arguments.data} has no trial that matches --only {arguments.only!r}")
    results = {trial.name: run_trial(trial, arguments, train_options) for trial in trials}
    columns = list(results[trials[0].name])
    results["mean"] = {column: statistics.mean(scores[column] for scores in results.values()) for column in columns}
    print("| trial | " + " | ".join(columns) + " |")
    for name, scores in results.items():
        print(f"| {name} | " + " | ".join(f"{scores[column]:.2f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
