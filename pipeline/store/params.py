"""Reading params.yaml and checking its sections against typed settings."""

import difflib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pipeline.store.errors import MALFORMED, InputError

MAX_YAML_BYTES = 2**26


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if not isinstance(value, str):
        return value
    try:
        numerator, slash, denominator = value.partition("/")
        return float(Fraction(float(numerator)) / Fraction(float(denominator) if slash else 1))
    except ValueError, ZeroDivisionError, OverflowError:
        raise ValueError("should be a number such as 0.03, 1e-3 or 8/255") from None


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=1)]
Whole = Annotated[int, BeforeValidator(_number), Field(ge=0)]


class Settings(BaseModel):
    """A section of params.yaml: immutable, and refusing keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, given: object) -> object:
        refuse_unknown(given if isinstance(given, dict) else [], cls.model_fields, ".")
        return given


def nearest(word: object, choices: Iterable[str]) -> str:
    """A hint that names the valid choice closest to a misspelt one."""
    matches = difflib.get_close_matches(str(word), list(choices), n=1, cutoff=0)
    return f"the nearest valid one is '{matches[0]}'" if matches else "there is none to choose"


def refuse_unknown(keys: Iterable[object], known: Iterable[str], prefix: str) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            raise InputError(f"{prefix}{key}: unknown key; {nearest(key, known)}")


def checked[Checked](kind: type[Checked], value: object, where: str) -> Checked:
    """`value` as a `kind`, or an error that names the key at fault under `where`."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join([where, *map(str, first["loc"])])
        message = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if first["type"] == "missing":
            message = "is missing"
        elif first["type"] == "model_type":
            message = "should hold `key: value` settings"
        elif not isinstance(first["input"], dict):
            message += f" (got {first['input']!r})"
        # A message about an unknown key carries on from its section's name.
        raise InputError(key + ("" if message.startswith(".") else ": ") + message) from None


def read_yaml(path: Path) -> dict[str, Any]:
    """Read as DVC does (YAML 1.2), so that both see the same values."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_YAML_BYTES:,} bytes")
    try:
        content = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, *MALFORMED) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold `key: value` settings")
    return content
