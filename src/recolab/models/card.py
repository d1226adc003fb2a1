"""All that a bundle knows besides its arrays. `docs/deploy.md` describes each field."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from recolab.data.inputs import list_names, summary_names
from recolab.data.matrix import Origin
from recolab.metrics.question import Question
from recolab.runtime.files import atomic, check_format_version
from recolab.tasks.output import Output

CARD = "bundle.json"
FORMAT = 2


class Card(Question):
    """`output` is the first head's. Each further target, and then each error, has its own."""

    features: list[str] = Field(default_factory=list)
    sets: dict[str, list[str]] = Field(default_factory=dict)
    sources: dict[str, str] = Field(default_factory=dict)
    origins: dict[str, Origin] = Field(default_factory=dict)
    may_be_missing: list[str] = Field(default_factory=list)
    output: Output = Field(default_factory=Output)
    further_outputs: list[Output] = Field(default_factory=list)
    extractor: dict[str, Any] | None = None
    signal_efficiency: float | None = None
    run_id: str | None = None

    @property
    def columns(self) -> list[str]:
        """Those of the matrix that predictors take."""
        return [*self.features, *summary_names(self.sets)]

    @property
    def outputs(self) -> list[Output]:
        return [self.output, *self.further_outputs]

    @property
    def needs_doubles(self) -> bool:
        return bool(self.origins) or any(output.needs_doubles for output in self.outputs)

    @property
    def derived_inputs(self) -> dict[str, str]:
        """The formulas that the inputs need. A formula can use only names that it spells out."""
        derived, needed = self.dataset.derived, set(self.features)
        needed |= {name for name in derived for text in list_names(self.sets) if name in text}
        for _ in derived:
            formulas = [derived[name] for name in needed if name in derived]
            needed |= {name for name in derived if any(name in text for text in formulas)}
        return {name: text for name, text in derived.items() if name in needed}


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
