"""A trained run, and its predictions."""

import functools
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, overload

from . import _native
from ._inputs import (
    File,
    NativeTable,
    Table,
    convert_optional_table,
    convert_table,
    flatten_options,
    is_data_frame,
    is_pandas_frame,
    update_pandas_frame,
)

Item = str | tuple[str, str | Iterable[str]]
Row = dict[str, Any]

MAX_ANSWER_COUNT = 100
MAX_ITEM_COUNT = 10_000_000


class Answer(NamedTuple):
    target: str
    probability: float


class Reading(NamedTuple):
    lemma: str
    features: str
    probability: float


class Model:
    """The ensemble of a run directory.

    A pickle holds the directory's absolute path, a checksum of its ensemble, `threads` and `device`. It holds no weights.
    """

    def __init__(self, folder: File, *, threads: int | None = None, device: str = "auto") -> None:
        self.folder = Path(folder)
        self._directory, self._device_options = self.folder.absolute(), (threads, device)
        run = _native.Run(self._directory, self._device_options)
        self._fingerprint, self._runs_by_pid = run.fingerprint, {os.getpid(): run}
        if not run.is_finished:
            warnings.warn(f"{folder} is unfinished; predictions are from its best round so far", stacklevel=3)

    def __getstate__(self) -> dict[str, object]:
        # The copy loads on first use, because an exception during unpickling makes a multiprocessing pool hang.
        return vars(self) | {"folder": self._directory, "_runs_by_pid": {}}

    @property
    def _run(self) -> _native.Run:
        """Worker threads do not survive fork, so a child process loads the run again."""
        pid = os.getpid()
        if pid not in self._runs_by_pid:
            self._runs_by_pid[pid] = _reload_run(pid, self._directory, self._device_options, self._fingerprint)
        return self._runs_by_pid[pid]

    @property
    def task(self) -> str:
        """The name of the task, as in `--task`."""
        return self._run.task

    @overload
    def predict(self, items: Iterable[Item], *, confidence: Literal[False] = False) -> list[str]: ...
    @overload
    def predict(self, items: Iterable[Item], *, confidence: Literal[True]) -> list[Answer]: ...
    def predict(self, items: Iterable[Item], *, confidence: bool = False) -> list[str] | list[Answer]:
        """Returns the best target for each word, each pair of a lemma and its features, or each row of a data frame.

        In analysis a target is the lemma, a tab and the features, which `predict_rows` returns separately.
        With `confidence`, each result is a pair of the target and the probability that it is correct.
        """
        if confidence:
            return [answers[0] for answers in self.nbest(items)]
        return self._run.predict(self._convert_items(items))

    def nbest(self, items: Iterable[Item], n: int = 1) -> list[list[Answer]]:
        """Returns up to n answers for each item, best first, each with the probability that it is correct."""
        _check_range("n", n, 1, MAX_ANSWER_COUNT)
        return [[Answer(*answer) for answer in answers] for answers in self._run.nbest(self._convert_items(items), n)]

    def analyze(self, forms: Iterable[str], n: int = 1) -> list[list[Reading]]:
        """Returns up to n readings of each form, best first. The run must be for analysis."""
        if not self._run.has_target_features:
            raise ValueError(f'this run is for the task {self.task}; analyze needs one trained with task="analysis"')
        return [[_parse_reading(answer) for answer in answers] for answers in self.nbest(forms, n)]

    def predict_rows(self, table: Table, n: int = 1, **reading: str) -> list[Row]:
        """Returns up to n rows for each row of `table`, as `wordchoir predict --confidence` does."""
        _check_range("n", n, 1, MAX_ANSWER_COUNT)
        return self._name_cells(self._run.predict_rows(_convert_input(table, "table", reading), n))

    def fill(self, table: Table | None = None, **reading: str) -> list[Row]:
        """Returns a row for every cell of each lemma of `table`, or else of training, as `wordchoir fill` does."""
        return self._name_cells(self._run.fill(_convert_input(table, "table", reading)))

    def fill_table(self, table: Table, **reading: str) -> Any:
        """Completes a table with one row for each lemma and one column for each cell, as `wordchoir fill` does.

        Returns a copy of a pandas data frame, and otherwise a list of rows that includes the header.
        """
        native_table = convert_table(table, "table")
        rows = self._run.fill_table((native_table, flatten_options(reading)))
        return update_pandas_frame(table, native_table, rows) if is_pandas_frame(table) else rows

    def augment(
        self,
        unlabeled: Table | None = None,
        *,
        min_confidence: float | None = None,
        items: int | None = None,
        with_gold: bool = False,
        **reading: str,
    ) -> list[Row]:
        """Returns new model-labelled rows, as `wordchoir augment` does, and with the same defaults."""
        _check_range("min_confidence", min_confidence, 0, 1)
        _check_range("items", items, 1, MAX_ITEM_COUNT)
        arguments = _convert_input(unlabeled, "unlabeled", reading)
        return self._name_cells(self._run.augment(arguments, items, min_confidence, with_gold))

    def _convert_items(self, items: Any) -> list[tuple[str, str]]:
        if isinstance(items, str):
            raise TypeError(f"give a list of items, such as [{items!r}]")
        if is_data_frame(items):
            pairs = self._run.read_items(_convert_input(items, "items", {})) if len(items) else []
            if len(pairs) != len(items):
                raise ValueError(f"items has {len(items)} rows but {len(pairs)} items; drop any empty rows")
            return pairs
        pairs = [(item, "") if isinstance(item, str) else item for item in items]
        return [(source, features if isinstance(features, str) else ";".join(features)) for source, features in pairs]

    def _name_cells(self, rows: list[tuple[str, str, str, str, float]]) -> list[Row]:
        names = *self._run.column_names, "features", "origin", "confidence"
        named_rows: list[Row] = [dict(zip(names, row)) for row in rows]
        if not self._run.has_features:
            for row in named_rows:
                del row["features"]
        return named_rows

    def __repr__(self) -> str:
        return f"wordchoir.load({str(self.folder)!r})"


@functools.lru_cache(maxsize=4)
def _reload_run(pid: int, directory: Path, device_options: tuple[int | None, str], fingerprint: int) -> _native.Run:
    """Cached for each `pid`, because a pool unpickles the model again for each task."""
    run = _native.Run(directory, device_options)
    if run.fingerprint != fingerprint:
        raise ValueError(f"{directory} holds a different ensemble than when this model was loaded; load it again")
    return run


def _parse_reading(answer: Answer) -> Reading:
    lemma, _, features = answer.target.partition("\t")
    return Reading(lemma, features, answer.probability)


def _check_range(name: str, value: float | None, minimum: int, maximum: int) -> None:
    if value is not None and not minimum <= value <= maximum:
        raise ValueError(f"{name} is {value}, and must be from {minimum} to {maximum}")


def _convert_input(
    table: Table | None, name: str, reading: dict[str, str]
) -> tuple[NativeTable | None, list[tuple[str, str]]]:
    return convert_optional_table(table, name), flatten_options(reading)
