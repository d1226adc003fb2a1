"""The keys of `model=deep_sets`."""

from typing import ClassVar, Literal, Self

import numpy as np

from recolab.models.dense.settings import Depth, Width
from recolab.models.lightning.settings import Trained


class DeepSets(Trained):
    """`depth` and `width` are those of the network after pooling."""

    option: ClassVar[str] = "deep_sets"
    reads_hits: ClassVar[bool] = True

    kind: Literal["sets"] = "sets"
    hit_depth: Depth = 2
    hit_width: Width = 32
    depth: Depth = 2
    width: Width = 64

    def sized(self, rows: int) -> Self:
        """A row costs as much as all its hits, so batches are smaller and passes fewer."""
        size = np.log10(rows)
        batch_size = self.batch_size or 2 ** round(np.interp(size, [3, 4, 6], [5, 6, 9]))
        epochs = self.epochs or round(np.interp(size, [3, 4, 5, 6, 7], [80, 50, 25, 10, 4]))
        return self.model_copy(update={"batch_size": batch_size, "epochs": epochs})

    def sketch(self) -> Self:
        return type(self)(hit_width=16, width=32, epochs=8, batch_size=128)
