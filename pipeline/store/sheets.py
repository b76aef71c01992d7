"""CSV tables as people and spreadsheets save them."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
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
        texts = {c: self.cells[c].str.replace("\u2212", "-") for c in columns if c in self}
        texts = {
            c: text.mask(text.isin(BLANKS), "nan")
            for c, text in self._with_decimal_points(texts).items()
        }
        values = np.full((len(self.cells), len(columns)), np.nan)
        for column, text in texts.items():
            self.refuse(
                column,
                ~text.str.fullmatch(r"nan|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?"),
                "is not a number",
            )
            values[:, columns.index(column)] = (
                pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
            )
            self.refuse(column, (text == "nan") & required, "should be a number")
        return values

    def _with_decimal_points(self, texts: dict[str, pd.Series]) -> dict[str, pd.Series]:
        """One table has one decimal mark; the other can only group thousands."""
        if not any(text.str.contains(",", regex=False).any() for text in texts.values()):
            return texts

        def grouped(text: pd.Series, mark: str, other: str) -> pd.Series:
            return text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d*)?")

        def decides(mark: str, other: str) -> bool:
            numeric = rf"[+-]?[\d{other}]*[{mark}]\d+([eE][+-]?\d+)?"
            return any(
                (self.cells[c].str.fullmatch(numeric) & ~grouped(self.cells[c], mark, other)).any()
                for c in self.cells
            )

        mark, other = (",", ".") if decides(",", ".") else (".", ",")
        for column, text in texts.items():
            doubtful = text.str.contains(other, regex=False) & ~(
                grouped(text, other, mark) & decides(mark, other)
            )
            self.refuse(
                column, doubtful, "is ambiguous: use one decimal mark, and none for thousands"
            )
        return {c: text.str.replace(other, "").str.replace(mark, ".") for c, text in texts.items()}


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
