"""All that a bundle knows besides its arrays. `docs/deploy.md` describes each field."""

import json
import re
from itertools import compress
from pathlib import Path
from typing import Any

from pydantic import Field

from recolab.data.context import Context
from recolab.data.dataset import Dataset, as_list
from recolab.data.inputs import summary_names
from recolab.data.matrix import Origin
from recolab.data.table import Table
from recolab.metrics.question import Question
from recolab.runtime.files import atomic, check_format_version
from recolab.tasks.output import Output

CARD = "bundle.json"
FORMAT = 2


class Card(Question):
    """`output` is the first head's. Each further target, and then each error, has its own.

    Those heads are one member. The `context` says how many members follow one another.
    """

    features: list[str] = Field(default_factory=list)
    sets: dict[str, list[str]] = Field(default_factory=dict)
    sources: dict[str, str] = Field(default_factory=dict)
    origins: dict[str, Origin] = Field(default_factory=dict)
    may_be_missing: list[str] = Field(default_factory=list)
    context: Context = Field(default_factory=Context)
    output: Output = Field(default_factory=Output)
    further_outputs: list[Output] = Field(default_factory=list)
    extractor: dict[str, Any] | None = None
    signal_efficiency: float | None = None
    column: str = "prediction"
    run_id: str | None = None

    @classmethod
    def on(cls, table: Table) -> Card:
        """All that the table decides."""
        return cls(
            dataset=Dataset(**table.dataset.model_dump(include=set(Dataset.model_fields))),
            features=table.features,
            sets=table.sets,
            sources=table.sources,
            context=table.context,
            origins=dict(table.origins),
            may_be_missing=list(compress(table.columns, (table.varied or table).has_missing)),
            classes=table.classes,
            extractor=table.extractor,
        )

    @property
    def columns(self) -> list[str]:
        """Those of the matrix that predictors take."""
        return [*self.features, *summary_names(self.sets)]

    @property
    def outputs(self) -> list[Output]:
        return [self.output, *self.further_outputs]

    @property
    def fold_sources(self) -> list[str]:
        texts = as_list(self.context.fold_of)
        texts = [*texts, *self.formulas_for(texts).values()]
        return [name for name in self.sources if any(_spells(text, name) for text in texts)]

    def formulas_for(self, texts: list[str]) -> dict[str, str]:
        """The derived columns that these need. A formula can use only names that it spells out."""
        derived, needed = self.dataset.derived, set[str]()
        while texts:
            new = [n for n in derived if n not in needed and any(_spells(t, n) for t in texts)]
            needed, texts = needed.union(new), [derived[name] for name in new]
        return {name: text for name, text in derived.items() if name in needed}


def _spells(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def load_card(folder: Path) -> Card:
    """Without the arrays, and so without the time that importing numba takes."""
    described = json.loads((folder / CARD).read_text())
    version = described.pop("format")
    check_format_version(f"The model in {folder}", version, FORMAT)
    card = Card(**{name: value for name, value in described.items() if name != "form"})
    if version == 1:
        from recolab.data.formulas.migration import migrated_dataset

        return card.model_copy(update={"dataset": migrated_dataset(card.dataset, card.sources)})
    return card


def set_run_id(folder: Path, run_id: str) -> None:
    described = json.loads((folder / CARD).read_text())
    with atomic(folder / CARD) as draft:
        draft.write_text(json.dumps(described | {"run_id": run_id}, indent=1))
