"""All that a bundle knows besides its arrays. `docs/deploy.md` describes each field."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from recolab.base.files import atomic, check_format_version
from recolab.base.settings import Settings
from recolab.data.dataset import Dataset
from recolab.data.matrix import Origin
from recolab.models.output import Output

CARD = "bundle.json"
FORMAT = 2


class Card(Settings):
    dataset: Dataset
    features: list[str] = Field(default_factory=list)
    sources: dict[str, str] = Field(default_factory=dict)
    origins: dict[str, Origin] = Field(default_factory=dict)
    may_be_missing: list[str] = Field(default_factory=list)
    classes: list[str] = Field(default_factory=list)
    output: Output = Field(default_factory=Output)
    extractor: dict[str, Any] | None = None
    target_range: tuple[float, float] | None = None
    working_point: float | None = None
    signal_efficiency: float | None = None
    run_id: str | None = None

    @property
    def output_names(self) -> list[str]:
        if len(self.classes) > 2:
            return [f"prediction_{name}" for name in self.classes]
        return ["prediction"]

    @property
    def needs_doubles(self) -> bool:
        return bool(self.origins) or self.output.needs_doubles

    @property
    def derived_inputs(self) -> dict[str, str]:
        """The formulas that the inputs need. A formula can use only names that it spells out."""
        derived, needed = self.dataset.derived, set(self.features)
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
