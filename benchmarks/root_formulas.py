"""Writes ROOT's own values into the tests' `drawn.json`, for the formulas there.

Run it with a Python that has ROOT. null marks a row for which TTree::Draw gives no entry.
"""

import json
from pathlib import Path

import numpy as np
import ROOT

PATH = Path(__file__).parents[1] / "tests/data/formulas/drawn.json"


def tree_of(columns):
    tree, holders = ROOT.TTree("t", "t"), {}
    for name, (kind, values) in columns.items():
        if kind in ("D", "F", "I"):
            holders[name] = np.zeros(np.shape(values[0]) or 1, kind.lower())
            shape = "".join(f"[{size}]" for size in np.shape(values[0]))
            tree.Branch(name, holders[name], f"{name}{shape}/{kind}")
        else:
            holders[name] = ROOT.std.string() if kind == "string" else ROOT.std.vector[kind]()
            tree.Branch(name, holders[name])
    for row in zip(*(values for _, values in columns.values()), strict=True):
        for holder, value in zip(holders.values(), row, strict=True):
            if isinstance(holder, np.ndarray):
                holder[:] = value
            else:
                holder.__assign__(type(holder)(value) if len(value) else type(holder)())
        tree.Fill()
    return tree, holders


def drawn(tree, formula, row):
    count = tree.Draw(formula, "", "goff", 1, row)
    assert count >= 0, formula
    values = [tree.GetV1()[index] for index in range(count)]
    return values if formula.startswith("1*") else next(iter(values), None)


if __name__ == "__main__":
    table = json.loads(PATH.read_text())
    tree, holders = tree_of(table["columns"])
    rows = range(tree.GetEntries())
    values = {text: [drawn(tree, text, row) for row in rows] for text in table["values"]}

    def lines(entries):
        return ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())

    PATH.write_text(
        f'{{"root": "{ROOT.gROOT.GetVersion()}",\n "columns": {{\n{lines(table["columns"])}}},\n'
        f' "values": {{\n{lines(values)}}}}}\n'
    )
