"""scikit-learn's trees as a `Forest`. Their own class changes between its releases."""

import json
import zipfile
from collections.abc import Iterable
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from recolab.models.trees.predictor import Forest


class Tree(NamedTuple):
    """A row goes left if its value is at most the threshold. `value` is (nodes, 1, outputs)."""

    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


def to_forest(trees: Iterable[Any]) -> Forest:
    """It gives the trees' sum: of the value, the signal's share, or each class's."""
    parts, outputs, size = [], [], 0
    for tree in trees:
        inner = np.flatnonzero(tree.children_left >= 0)
        order = np.r_[0, np.c_[tree.children_left[inner], tree.children_right[inner]].ravel()]
        left = np.full(len(order), -1)
        left[inner] = 1 + 2 * np.arange(len(inner))
        left, limit = left[order], tree.threshold[order]
        rounded = limit.astype(np.float32)
        above = np.where(rounded > limit, rounded, np.nextafter(rounded, np.inf))
        values = tree.value[order, 0].T
        for output, value in enumerate(values[1:] if len(values) == 2 else values):
            is_leaf, size = left < 0, size + len(left)
            parts.append(
                (
                    np.where(is_leaf, 0, tree.feature[order]).astype(np.int32),
                    np.where(is_leaf, value, above).astype(np.float32),
                    np.where(is_leaf, -1, left + size - len(left)).astype(np.int32),
                    np.array([size - len(left)], np.int32),
                )
            )
            outputs.append(output)
    feature, threshold, left, roots = map(np.concatenate, zip(*parts, strict=True))
    missing_left, bias = np.zeros(size, bool), np.zeros(max(outputs) + 1)
    return Forest(feature, threshold, left, missing_left, roots, np.array(outputs, np.int32), bias)


def stored_trees(data: bytes) -> list[Tree]:
    """Those of a random forest that format 1 stored with skops; none for another estimator."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        stored, trees = json.loads(archive.read("schema.json")), []
        if not stored["__class__"].startswith("RandomForest"):
            return []
        for member in stored["content"]["content"]["estimators_"]["content"]:
            state = member["content"]["content"]["tree_"]["content"]["content"]
            nodes, values = (
                np.load(BytesIO(archive.read(state[name]["file"])), allow_pickle=False)
                for name in ("nodes", "values")
            )
            fields = "left_child", "right_child", "feature", "threshold"
            trees.append(Tree._make([*(nodes[name] for name in fields), values]))
    return trees
