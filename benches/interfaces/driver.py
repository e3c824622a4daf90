"""Runs one case of `benches/interfaces.py` through the Python package, with its tables in pandas data frames.

Prints the CPU seconds from loading the run to the result, which exclude start-up and the import of pandas.
"""

import json
import sys
import time

import pandas
import wordchoir


def main() -> None:
    case = json.loads(sys.argv[1])
    operation, run, count = case["operation"], case["run"], case["count"]
    reading = {"task": case["task"]} if case["task"] else {}
    frames = {
        name: pandas.read_csv(path, sep="\t", header=0 if path.endswith("-table.tsv") else None, keep_default_na=False)
        for name, path in case["tables"].items()
    }
    start_time = time.process_time()
    if operation == "train":
        wordchoir.train(**frames, set=case["settings"], out=run, threads=1, quiet=True, **reading)
    elif operation == "evaluate":
        wordchoir.evaluate(**frames, **reading)
    elif operation == "augment":
        wordchoir.load(run, threads=1).augment(items=count, min_confidence=0)
    else:
        options = {"n": count} if operation == "predict_rows" else {}
        getattr(wordchoir.load(run, threads=1), operation)(frames["input"], **options)
    print(time.process_time() - start_time)


if __name__ == "__main__":
    main()
