"""What a caller passes to an export: the model's inputs, and then what its context needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recolab.codegen.formulas import Node, NotPlain, condition, tree_of
from recolab.data.inputs import list_names
from recolab.data.matrix import MAX_OFFSET
from recolab.models.bundle import Bundle


@dataclass(frozen=True)
class Interface:
    bundle: Bundle

    @cached_property
    def categories(self) -> list[str]:
        """Each one's formula or, where an export cannot compute it, the name of a further input."""
        return [
            text if self._is_plain(text) else f"in category {name}"
            for name, text in self.bundle.card.context.categories.items()
        ]

    @cached_property
    def conditions(self) -> list[Node]:
        flags = set(self.categories) - set(self.bundle.card.context.categories.values())
        return [
            condition(tree_of(text, lambda name: name in flags or self.is_number(name)))
            for text in self.categories
        ]

    @cached_property
    def names(self) -> list[str]:
        card = self.bundle.card
        deciding = (name for one in self.conditions for name in one.values("name"))
        return list(dict.fromkeys([*card.features, *deciding, *card.context.flat_in]))

    @property
    def derived(self) -> dict[str, str]:
        """The formulas of what the caller must compute first."""
        card = self.bundle.card
        pairs = zip(self.categories, card.context.categories.values(), strict=True)
        flags = {name: text for name, text in pairs if name != text}
        texts = [*self.names, *list_names(card.sets), *flags.values(), card.context.fold_of or ""]
        return card.formulas_for(texts) | flags

    @cached_property
    def erased(self) -> list[str]:
        """The names for which a float has too few digits."""
        card = self.bundle.card
        names = set(card.origins)
        for one in self.conditions:  # a float could not lie on the boundary, or next to it
            if any(abs(x) >= 2**24 or float(np.float32(x)) != x for x in one.values("number")):
                names |= set(one.values("name"))
        for table in self.bundle.flattenings:
            is_far = np.abs(table.nodes[:, 0]) > MAX_OFFSET * np.ptp(table.nodes, axis=1)
            names |= set(np.array(card.context.flat_in)[is_far])
        return [name for name in self.names if name in names]

    @property
    def gives_doubles(self) -> bool:
        return any(output.needs_doubles for output in self.bundle.card.outputs)

    @property
    def needs_doubles(self) -> bool:
        return bool(self.erased or self.bundle.card.origins) or self.gives_doubles

    def is_number(self, name: str) -> bool:
        card = self.bundle.card
        return name in card.dataset.derived or card.sources.get(name, "text") != "text"

    def _is_plain(self, text: str) -> bool:
        try:
            condition(tree_of(text, self.is_number))
        except NotPlain:
            return False
        return True
