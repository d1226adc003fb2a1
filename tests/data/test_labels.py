"""Labels, targets and the counts that a run prints."""

import numpy as np
import polars as pl
import pytest
from toys import classification_table, regression_table, toy

from recolab import InputError


def from_text(folder, labels, **dataset):
    kinds = [labels[row % len(labels)] for row in range(300)]
    lines = [f"{kind},{width}" for kind, width in zip(kinds, toy(300)["width"], strict=True)]
    (folder / "a.csv").write_text("\n".join(["# a remark", "kind,width", *lines, "# the end"]))
    fields = {"path": str(folder / "a.csv"), "task": "classification", "signal": None} | dataset
    table = classification_table(toy(), folder, ["width"], **fields)
    return [table.classes[int(index)] for index in table.target[: len(labels)]], len(table.target)


@pytest.mark.parametrize(
    "labels",
    [["#gamma", "#pi^{0}", "p"], ["007", "7", "12"], ["001", "002", "010"], ["#bar{p}", "p", "n"]],
)
def test_labels_stay_as_they_are_written(tmp_path, labels):
    assert from_text(tmp_path, labels) == (labels, 300)


def test_letter_case_is_asked_about_where_it_may_matter(tmp_path):
    assert from_text(tmp_path, ["Pion", "pion", "KAON", "mu"])[0] == ["pion", "pion", "kaon", "mu"]
    with pytest.raises(InputError, match="both 'B' and 'b'"):
        from_text(tmp_path, ["b", "B", "c", "d"])
    assert from_text(tmp_path, ["b", "B", "c"], label_case="keep")[0] == ["b", "B", "c"]
    assert from_text(tmp_path, ["b", "B", "c", "d"], label_case="ignore")[0] == ["b", "b", "c", "d"]


@pytest.mark.parametrize("mark", [-1, -99, -999, -9999.9, -12345, 99999, 1e10, -1e30])
def test_any_sentinel_in_a_target_is_named(tmp_path, mark):
    derived = {"energy": f"if(event < 30, {mark}, energy)"}
    with pytest.raises(InputError, match="in 30 rows, far from all other values"):
        regression_table(toy(), tmp_path, derived=derived)
    assert (
        len(regression_table(toy(), tmp_path, derived=derived, check_target=False).target) == 3000
    )


@pytest.mark.parametrize(
    "formula",
    [
        "max(energy - 3, 0)",
        "min(energy, 8)",
        "floor(energy) - 2",
        "10^floor(energy / 2)",
        "1 / noise",
    ],
)
def test_real_targets_hold_no_sentinel(tmp_path, formula):
    assert np.ptp(regression_table(toy(), tmp_path, derived={"energy": formula}).target) > 0


def test_the_counts_that_matter_are_printed(tmp_path, capsys):
    frame = toy().with_columns(gappy=pl.when(pl.col("event") >= 70).then("noise"))
    derived = {"inverse": "1 / (event % 100)", "root": "sqrt(event - 5)"}
    weight, cuts = "if(event < 40, -1, 1)", {"late": "root >= 0"}
    regression_table(
        frame, tmp_path, ["gappy", "inverse"], derived=derived, weight=weight, cuts=cuts
    )
    said = capsys.readouterr().err
    for count in "Negative weights: 35 of 2,995", "gappy 65", "inverse 29", "root 5", "cut late 5":
        assert count in said
