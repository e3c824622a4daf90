"""Learns word-to-word mappings, such as inflection and pronunciation, from very little data.

    model = wordchoir.train("verbs.tsv")
    model.predict([("walk", "V;PST")])

A list of rows or a data frame can replace any input file.
Bad input raises ValueError, and a file that cannot be opened an OSError.
"""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._inputs import File, Table, convert_optional_table, convert_table, convert_tables, flatten_options, to_list
from ._model import Answer, Model, Reading

__all__ = ["Answer", "Model", "Reading", "evaluate", "load", "train"]


def load(folder: File, *, threads: int | None = None, device: str = "auto") -> Model:
    return Model(folder, threads=threads, device=device)


def train(
    train: Table | Sequence[Table],
    *,
    dev: Table | None = None,
    unlabeled: Table | None = None,
    related: Table | Sequence[Table] = (),
    target_words: Table | None = None,
    config: File | None = None,
    set: Mapping[str, object] | Sequence[str] = (),
    out: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "auto",
    quiet: bool = False,
    **reading: str,
) -> Model:
    """Does what `wordchoir train` does, and loads the result. The same call resumes a run that was interrupted.

    `set` changes the recipe, as in {"rounds": 0} or ["rounds=0"]. `reading` takes encoding, columns, task, phones,
    sheet, missing_value and literal_value. For rows in memory, `out` defaults to models/rows-CHECKSUM.
    """
    settings = [f"{key}={_to_toml(value)}" for key, value in set.items()] if isinstance(set, Mapping) else set
    training_tables = convert_tables(train, "train")
    options: dict[str, object] = {
        "train": training_tables,
        "related": convert_tables(related, "related"),
        "dev": convert_optional_table(dev, "dev"),
        "unlabeled": convert_optional_table(unlabeled, "unlabeled"),
        "target_words": convert_optional_table(target_words, "target_words"),
        "config": None if config is None else os.fspath(config),
        "settings": to_list(settings),
        "seed": 1 if seed is None else seed,
        "reading": flatten_options(reading),
    }
    if out is None and training_tables and isinstance(training_tables[0], tuple):
        # Rows have no file name, so each different call gets its own directory.
        out = Path("models", f"rows-{zlib.crc32(json.dumps(options, default=str).encode()):08x}")
    options |= {"out": out, "device_options": (threads, device), "quiet": quiet}
    return load(_native.train(options), threads=threads, device=device)


def evaluate(
    gold: Table, predicted: Table, *, train: Table | Sequence[Table] = (), baseline: Table | None = None, **reading: str
) -> dict[str, Any]:
    """Returns the object that `wordchoir evaluate --json` prints."""
    tables = convert_table(gold, "gold"), convert_table(predicted, "predicted"), convert_tables(train, "train")
    return json.loads(_native.evaluate(*tables, convert_optional_table(baseline, "baseline"), flatten_options(reading)))


def _to_toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_to_toml(element)}" for key, element in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_to_toml, value)) + "]"
    return json.dumps(value)
