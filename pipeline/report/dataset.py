"""What the report knows of one data set."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.store.results import ENSEMBLE, Estimate
from pipeline.store.shards import Pixels


@dataclass(frozen=True)
class Failure:
    caption: str
    clean: Pixels
    adversarial: Pixels | None = None


@dataclass(frozen=True)
class Dataset:
    name: str
    facts: dict[str, Any]
    """As ingest stored them."""
    split_sizes: dict[str, int]
    params: dict[str, Any]
    results: pd.DataFrame
    """Averaged over seeds."""
    predictions: pd.DataFrame
    """Of every model on the clean test images, under all seeds."""
    failures: list[Failure]
    is_own: bool = False
    """Whether it is the test set of one model that the user brought, which has its name."""

    @property
    def origin(self) -> str:
        return "built-in data" if self.facts["built_in"] else "real data"

    @property
    def models(self) -> list[str]:
        return [*self.params["train"], ENSEMBLE]

    @property
    def victims(self) -> list[str]:
        return list(self.params["victims"])

    @property
    def defenses(self) -> list[str]:
        return [ENSEMBLE, *self.params["defend"], *self.params["combine"]]

    @property
    def contenders(self) -> list[str]:
        return [self.name] if self.is_own else self.victims + self.defenses

    @property
    def attacks(self) -> list[str]:
        return list(self.params["attack"])

    def rows(self, study: str, metric: str, **keys: object) -> pd.DataFrame:
        wanted = pd.Series({"study": study, "metric": metric, **keys})
        return self.results[(self.results[list(wanted.index)] == wanted).all(axis=1)]

    def find(self, study: str, metric: str, **keys: object) -> Estimate | None:
        """The one figure with these keys, if it was measured."""
        found = self.rows(study, metric, **keys)
        assert len(found) <= 1, found
        return Estimate(*found[list(Estimate._fields)].iloc[0]) if len(found) else None

    def get(self, study: str, metric: str, **keys: object) -> Estimate:
        found = self.find(study, metric, **keys)
        assert found is not None, (study, metric, keys)
        return found

    def detection(self, study: str, metric: str, attack: str, defense: str) -> Estimate | None:
        """For the networks together, on all victims' examples."""
        return self.find(
            study, metric, attack=attack, defense=defense, model=ENSEMBLE, condition="none"
        )
