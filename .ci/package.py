"""Checks that a release's command and wheel train and predict on this platform, and archives the command."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MIN_ACCURACY = 30
TRAINING_OPTIONS = ["--config=single", "--set=member.type=lattice", "--set=member.steps=300"]


def run_command(*arguments: object, directory: Path = ROOT) -> str:
    command = list(map(str, arguments))
    return subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def check_accuracy(command: list[object], directory: Path) -> None:
    """Fails if `command`, run in `directory`, scores below MIN_ACCURACY on the inflection sample."""
    train, test = ROOT / "data/inflection-train.tsv", ROOT / "data/inflection-test.tsv"
    with tempfile.TemporaryDirectory() as output_directory:
        run, predictions = Path(output_directory, "run"), Path(output_directory, "predictions.tsv")
        run_command(*command, "train", "--train", train, "--out", run, *TRAINING_OPTIONS, directory=directory)
        run_command(*command, "predict", run, test, "--output", predictions, directory=directory)
        scores = run_command(
            *command, "evaluate", "--gold", test, "--predicted", predictions, "--json", directory=directory
        )
    accuracy = json.loads(scores)["accuracy"]
    if accuracy < MIN_ACCURACY:
        sys.exit(f"{command[0]} has an accuracy of {accuracy}, below MIN_ACCURACY={MIN_ACCURACY}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="the Rust target triple that the command was built for")
    parser.add_argument("output_directory", type=Path, help="holds the wheel, and receives the archive")
    arguments = parser.parse_args()
    is_windows = "windows" in arguments.target
    binary = ROOT / "target" / arguments.target / "release" / ("wordchoir.exe" if is_windows else "wordchoir")
    (wheel,) = arguments.output_directory.resolve().glob("*.whl")
    version = run_command(binary, "--version").split()[1]
    name = f"wordchoir-{version}-{arguments.target}"
    with tempfile.TemporaryDirectory() as temporary_directory:
        package_directory, archive_directory = Path(temporary_directory, "python"), Path(temporary_directory, name)
        run_command(sys.executable, "-m", "pip", "install", "--no-index", "--target", package_directory, wheel)
        check_accuracy([sys.executable, "-m", "wordchoir"], package_directory)
        check_accuracy([binary], ROOT)

        archive_directory.mkdir()
        for path in binary, ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "LICENSE":
            shutil.copy(path, archive_directory)
        for subdirectory in "docs", "data", "unlabeled":
            shutil.copytree(ROOT / subdirectory, archive_directory / subdirectory)
        archive_format = "zip" if is_windows else "gztar"
        shutil.make_archive(str(arguments.output_directory.resolve() / name), archive_format, temporary_directory, name)


if __name__ == "__main__":
    main()
