"""Converts files, rows, data frames and reading options to the arguments of the compiled module."""

import itertools
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, TypeAlias

File: TypeAlias = str | os.PathLike[str]
# A file, a data frame, or an iterable of rows. A row is a word, a sequence of cells, or a mapping by column name.
Table: TypeAlias = File | Iterable[Any]
# An optional header, and the rows.
TextRows: TypeAlias = tuple[list[str] | None, Sequence[Sequence[str]]]
NativeTable: TypeAlias = File | TextRows


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_data_frame(value: object) -> bool:
    """Recognizes the data frames of pandas and Polars without importing either."""
    return is_pandas_frame(value) or (hasattr(value, "columns") and hasattr(value, "iter_rows"))


def is_pandas_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "itertuples")


def convert_table(table: Any, name: str) -> NativeTable:
    """`name` is the parameter's name, for error messages."""
    if is_file(table):
        return table
    if isinstance(table, Mapping | bytes) or not isinstance(table, Iterable):
        raise TypeError(f"{name} has type {type(table).__name__}; expected a path, a data frame or a list of rows")
    header, rows = _split_data_frame(table) if is_data_frame(table) else _split_rows(table, name)
    return None if header is None else list(map(str, header)), _format_rows(rows, name)


def convert_optional_table(table: Table | None, name: str) -> NativeTable | None:
    return None if table is None else convert_table(table, name)


def convert_tables(tables: Any, name: str) -> list[NativeTable]:
    """Accepts None, one table, or a sequence of tables. A string in that sequence is a path."""
    if tables is None:
        return []
    if is_file(tables) or is_data_frame(tables) or isinstance(tables, Mapping) or not isinstance(tables, Iterable):
        return [convert_table(tables, name)]
    elements = _to_ordered_list(tables)
    if elements and not _is_table(elements[0]):
        return [convert_table(elements, name)]
    return [convert_table(table, name) for table in elements]


def update_pandas_frame(frame: Any, native_table: Any, new_rows: list[list[str]]) -> Any:
    """Returns a copy of `frame` with the cells in which `new_rows` differ from `native_table`, its text form.

    Other cells keep their values, and other columns their types. `new_rows` may add columns and omit final empty rows.
    """
    header, rows = native_table
    old_rows = rows if header is None else [header, *rows]
    header_row_count, old_width = len(old_rows) - len(frame), len(old_rows[0])
    index_column_count, result = old_width - len(frame.columns), frame.copy()
    for column in range(index_column_count, len(new_rows[0])):
        cells = [row[column] for row in new_rows] + [""] * (len(old_rows) - len(new_rows))
        name, new_cells = tuple(cells[:header_row_count]), cells[header_row_count:]
        if column >= old_width:
            result[name if len(name) > 1 else name[0] if name else column] = new_cells
            continue
        old_cells = [row[column] for row in old_rows[header_row_count:]]
        if new_cells != old_cells:
            values = zip(frame.iloc[:, column - index_column_count], old_cells, new_cells)
            result.isetitem(column - index_column_count, [value if old == new else new for value, old, new in values])
    return result


def to_list(value: object) -> list[Any]:
    """Converts one value, a list or tuple of values, or None to a list."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def flatten_options(options: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, values in options.items() for value in to_list(values)]


def _is_table(value: object) -> bool:
    """Distinguishes a table from a row, whose first cell is a scalar."""
    has_rows = isinstance(value, list | tuple) and bool(value) and isinstance(value[0], list | tuple | Mapping)
    return has_rows or is_file(value) or is_data_frame(value)


def _to_ordered_list(values: Iterable[Any]) -> list[Any]:
    """A set is sorted, because its order differs between processes, and the order of rows determines the run."""
    return sorted(values) if isinstance(values, AbstractSet) else list(values)


def _split_data_frame(frame: Any) -> tuple[list[Any] | None, list[Any]]:
    if not is_pandas_frame(frame):
        return frame.columns, frame.rows()
    has_header = not all(isinstance(name, numbers.Integral) for name in frame.columns)
    # A named index holds data, as the lemmas do after `pivot`.
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    rows = list(zip(*(_list_values(column) for _, column in frame.items())))
    header, *further_header_rows = (
        list(frame.columns.get_level_values(level)) for level in range(frame.columns.nlevels)
    )
    return (header, further_header_rows + rows) if has_header else (None, rows)


def _list_values(column: Any) -> list[Any]:
    """Returns the values of a pandas series, with None for each missing one."""
    return (column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist()


def _split_rows(table: Iterable[Any], name: str) -> tuple[list[Any] | None, list[Any]]:
    rows = _to_ordered_list(table)
    is_mapping_by_type = [issubclass(row_type, Mapping) for row_type in set(map(type, rows))]
    if not any(is_mapping_by_type):
        return getattr(rows[0], "_fields", None) if rows else None, rows
    if not all(is_mapping_by_type):
        raise TypeError(f"{name} mixes mappings with other rows; give them as separate tables")
    header = list(dict.fromkeys(key for row in rows for key in row))
    return header, [[row.get(key) for key in header] for row in rows]


def _format_rows(rows: list[Any], name: str) -> Sequence[Sequence[str]]:
    """Rows that already hold only text are not copied, since a Python loop costs as much as reading them does."""
    row_types = set(map(type, rows))
    if row_types == {str}:
        return list(zip(rows))
    if row_types <= {list, tuple} and set(map(type, itertools.chain.from_iterable(rows))) <= {str}:
        return rows
    return [_format_row(row, name, index) for index, row in enumerate(rows)]


def _format_row(row: Any, name: str, index: int) -> list[str]:
    is_scalar = not isinstance(row, (list, tuple)) and (isinstance(row, (str, bytes)) or not isinstance(row, Iterable))
    cells = [row] if is_scalar else row
    return [cell if type(cell) is str else _format_cell(cell, name, index) for cell in cells]


def _format_cell(cell: object, name: str, index: int) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str | numbers.Integral):
        return str(cell)
    if isinstance(cell, numbers.Real):
        # pandas stores a column of integers as floats if it has a missing value.
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    raise TypeError(
        f"{name}[{index}] has the cell {cell!r}; expected text, a number or None. "
        'Join features with ";" and phones with " "'
    )
