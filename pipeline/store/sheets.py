"""CSV tables as people and spreadsheets save them."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from pipeline.store.errors import InputError
from pipeline.store.files import atomic

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 20
MAX_BYTES = 2**30
BLANKS = ["", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u202f"
NUMBER = r"nan|[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?"
FORMULA = r"^[=+\-@\t\r]"


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text: save it as UTF-8 (in Excel, CSV UTF-8)"
        ) from None


def column_key(name: str) -> str:
    """`Lat deg`, `LAT-DEG` and `lat_deg` are one column."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame
    """Trimmed text, by line number and `column_key`."""
    headings: list[str]

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def text(self, column: str) -> pd.Series:
        """Empty where the column is absent."""
        if column not in self:
            return pd.Series("", self.cells.index, dtype="str")
        return self.cells[column].str.replace(r"^'([=+\-@])", r"\1", regex=True)

    def refuse(self, column: str, wrong: Iterable[bool], problem: str) -> None:
        if len(lines := self.cells.index[np.asarray(wrong)]):
            raise InputError(
                f"{self.path}, line {lines[0]}, {column}: "
                f"'{self.cells.loc[lines[0], column]}' {problem}"
            )

    def require(self, columns: Iterable[str]) -> None:
        if missing := [column for column in columns if column not in self]:
            raise InputError(
                f"{self.path} has no column {', '.join(missing)}; it has "
                f"{', '.join(self.headings)[:300]}"
            )

    def numbers(self, columns: list[str], *, required: bool = True) -> NDArray[np.float64]:
        """(rows, columns), with NaN for a blank unless they are `required`."""
        if required:
            self.require(columns)
        values = np.full((len(self.cells), len(columns)), np.nan)
        for column in filter(self.__contains__, columns):
            text = self._plain_number(column)
            self.refuse(
                column,
                ~text.str.fullmatch(NUMBER),
                "is not a number",
            )
            values[:, columns.index(column)] = (
                pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
            )
            self.refuse(column, (text == "nan") & required, "should be a number")
        return values

    def pixel_counts(self, columns: list[str], *, required: bool = True) -> NDArray[np.float64]:
        values = self.numbers(columns, required=required)
        for column, counts in zip(columns, values.T, strict=True):
            self.refuse(
                column, (counts < 1) | (counts % 1 > 0), "should be a whole number of pixels"
            )
        return values

    def _shows_decimal(self, mark: str) -> bool:
        """Whether some cell can only be read with this decimal mark."""
        other = OTHER_MARK[mark]
        return any(
            (
                text.str.fullmatch(rf"[+-]?[\d{other}{SPACES}]*[{mark}]\d+([eE][+-]?\d+)?")
                & ~_is_grouped(text, mark)
            ).any()
            for _, column in self.cells.items()
            if len(
                text := column[column.str.contains(mark, regex=False)].str.replace("\u2212", "-")
            )
        )

    @cached_property
    def _decimal_mark(self) -> str:
        """A table has one, for all its columns; the other mark can only group thousands."""
        return "," if self._shows_decimal(",") and not self._shows_decimal(".") else "."

    def _plain_number(self, column: str) -> pd.Series:
        mark, other = self._decimal_mark, OTHER_MARK[self._decimal_mark]
        text = self.cells[column].str.replace("\u2212", "-")
        if (marked := text.str.contains(f"[{other}{SPACES}]")).any():
            is_grouped = _is_grouped(text, SPACES) | (
                _is_grouped(text, other) & self._shows_decimal(mark)
            )
            is_numeric = text.str.fullmatch(rf"[-+\d.,{SPACES}]+")
            self.refuse(
                column,
                marked & is_numeric & ~is_grouped,
                "is ambiguous: use one decimal mark, and none for thousands",
            )
            text = text.str.replace(f"[{other}{SPACES}]", "", regex=True)
        return text.str.replace(mark, ".").mask(text.isin(BLANKS), "nan")


def _is_grouped(text: pd.Series, marks: str) -> pd.Series:
    """Whether each cell is a number with these marks between its thousands."""
    decimal = OTHER_MARK.get(marks, ".,")
    return text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?")


def _find_header(
    lines: Iterable[str], is_header: Callable[[set[str]], bool]
) -> tuple[int, str] | None:
    """The header's place among the first lines, and its delimiter."""
    for number, line in zip(range(MAX_TITLE_LINES), lines, strict=False):
        for delimiter in DELIMITERS:
            if is_header({column_key(cell) for cell in line.split(delimiter)}):
                return number, delimiter
    return None


def _first_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2**14).split("\n")


def has_columns(path: Path, *choices: list[str]) -> bool:
    """Whether the file is a table with one column from each list."""
    return (
        _find_header(_first_lines(path), lambda keys: all(keys.intersection(c) for c in choices))
        is not None
    )


def read_sheet(path: Path, expected: Iterable[str]) -> Sheet:
    """The header is the first line that has two of the `expected` columns."""
    text, wanted = read_text(path), list(expected)
    if (
        found := _find_header(_first_lines(path), lambda keys: len(keys.intersection(wanted)) >= 2)
    ) is None:
        raise InputError(f"{path} has no header line with the columns {', '.join(wanted[:12])}")
    skipped, delimiter = found
    try:
        table = pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            header=None,
            skiprows=skipped,
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: {str(error).split('error: ')[-1].strip()}") from None
    table = table.apply(lambda column: column.str.strip()).set_axis(table.index + skipped + 1)
    header, body = table.iloc[0], table.iloc[1:]
    # Logs repeat their header, and spreadsheets leave empty rows and columns.
    body = body.loc[
        (body != "").any(axis=1) & (body != header).any(axis=1), (header != "") | (body != "").any()
    ]
    headings = list(header[body.columns])
    keys = [column_key(heading) or f"column_{place + 1}" for place, heading in enumerate(headings)]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{path} has two columns called {repeated[0]}")
    return Sheet(path, body.set_axis(keys, axis=1), headings)


def write_sheet(path: Path, columns: Mapping[str, pd.Series], delimiter: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(column: pd.Series) -> pd.Series:
        if not isinstance(column.dtype, pd.StringDtype):
            return column
        risky = column.str.contains(FORMULA) & ~column.str.fullmatch(r"[+-]?[\d.,]*([eE][+-]?\d+)?")
        return column.mask(risky, "'" + column) if risky.any() else column

    names = inert(pd.Series(list(columns), dtype="str"))
    table = pa.table([pa.array(inert(column)) for column in columns.values()], names=list(names))
    with atomic(path) as draft:
        try:
            plain = pyarrow.csv.WriteOptions(
                delimiter=delimiter, quoting_style="none", quoting_header="none"
            )
            pyarrow.csv.write_csv(table, draft, plain)
        except pa.ArrowInvalid:  # Some cell holds a delimiter or a quote.
            pyarrow.csv.write_csv(table, draft, pyarrow.csv.WriteOptions(delimiter=delimiter))
