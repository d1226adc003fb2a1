"""The keys of `model=deep_sets`."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from recolab.config.fields import Count
from recolab.models.dense.settings import Depth, Width
from recolab.models.lightning.settings import Trained

FADING = 0.65, 0.85  # of the epochs


class DeepSets(Trained):
    """`depth` and `width` are those of the network after pooling."""

    option: ClassVar[str] = "deep_sets"
    reads_hits: ClassVar[bool] = True

    kind: Literal["sets"] = "sets"
    hit_depth: Depth = 2
    hit_width: Width = 32
    depth: Depth = 2
    width: Width = 64
    hit_dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    patience: Count = 50

    def sized(self, rows: int) -> Self:
        """A row costs as much as all its hits, so batches are small. Few rows need dropout."""
        size = np.log10(rows)
        batch_size = self.batch_size or 2 ** round(np.interp(size, [3, 4, 6], [5, 6, 9]))
        epochs = self.epochs or round(np.interp(size, [3, 4, 5, 6, 7], [150, 80, 25, 10, 4]))
        dropout = round(float(np.interp(size, [4, 5], [0.65, 0])), 2)
        sizes = {"batch_size": batch_size, "epochs": epochs}
        return self.model_copy(
            update=sizes | {"hit_dropout": dropout} if self.hit_dropout is None else sizes
        )

    def dropout_in(self, epoch: int) -> float:
        """It fades, so that the network ends on whole events and its outputs hold for those."""
        return float(
            np.interp((epoch + 1) / (self.epochs or 1), FADING, [self.hit_dropout or 0, 0])
        )

    def sketch(self) -> Self:
        return type(self)(hit_width=16, width=32, epochs=8, batch_size=128)
