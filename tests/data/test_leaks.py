import numpy as np
import polars as pl
import pytest
from toys import classification_table, regression_table, toy

from recolab import InputError
from recolab.data.dataset import Dataset
from recolab.data.prepare import prepare
from recolab.io.column_names import role_by_name

TRUTH = """B_TRUEP_E mu_TRUEID BKGCAT B_BKGCAT isSignal_x Jet_hadronFlavour Jet_partonFlavour
Generator_x1 LHE_HT LHEPdfWeight HTXS_Higgs_pt GenJet_pt MC_MOTHER_ID truthPt target"""
MEASURED = "target_z MCPamp MCP_time signal_amplitude generic_pt emc_energy structure nSignalHits"
IS_PHOTON = pl.col("kind") == "photon"


@pytest.mark.parametrize("name", TRUTH.split())
def test_truth_is_told_by_its_name(name):
    assert role_by_name(name)


@pytest.mark.parametrize("name", MEASURED.split())
def test_a_like_name_is_measured(name):
    assert role_by_name(name) is None


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.when(IS_PHOTON).then("radius"), "filled for one class only"),
        (pl.when(IS_PHOTON).then(-999).otherwise("radius"), "filled for one class only"),
        (pl.when(IS_PHOTON & (pl.col("noise") > 0)).then("radius").otherwise(0), "one class only"),
        (
            pl.when(IS_PHOTON & (pl.col("noise") > -1)).then(pl.col("event") % 5).otherwise(-1),
            "one class only",
        ),
        (IS_PHOTON + pl.col("radius"), "separates the classes"),
        (pl.when(IS_PHOTON).then(22).otherwise(211 * pl.col("noise").sign()), "'extra'"),
    ],
)
def test_a_column_that_gives_the_class_away_stops_the_run(tmp_path, column, message):
    frame = toy().with_columns(extra=column)
    with pytest.raises(InputError, match=rf"(?s){message}.*features\.keep=\[extra\]"):
        classification_table(frame, tmp_path, ())
    dataset = Dataset(path=str(tmp_path / "table.parquet"), target="kind", signal="photon")
    assert "extra" in prepare(dataset, [], [], ["extra"]).features
    assert "extra" not in prepare(dataset, [], ["extra"]).features
    assert prepare(dataset, ["extra"], []).features == ["extra"]


def test_a_copy_is_found_where_the_classes_alternate(tmp_path):
    frame = toy(8000).with_columns(kind=pl.col("event") % 2, flag=pl.col("event") % 2 * 3)
    with pytest.raises(InputError, match="'flag' repeats the target"):
        classification_table(frame, tmp_path, (), signal="1")


def test_a_merely_good_input_passes(tmp_path):
    good = toy().with_columns(extra=4 * IS_PHOTON + pl.col("noise"))
    assert "extra" in classification_table(good, tmp_path, ()).features
    few = toy(150).with_columns(extra=IS_PHOTON + pl.col("radius"))
    assert "extra" in classification_table(few, tmp_path, ()).features
    exact = toy().with_columns(extra=pl.col("energy") * (1 + 1e-4 * pl.col("noise")))
    assert "extra" in regression_table(exact, tmp_path, ()).features
    for copy in (
        1000 * pl.col("energy"),
        -pl.col("energy").log(),
        (pl.col("energy") + 0.511).round(3),
    ):
        with pytest.raises(InputError, match="'extra' repeats the target"):
            regression_table(toy().with_columns(extra=copy), tmp_path, ())


def test_a_binned_spectator_stays_an_input(tmp_path):
    table = regression_table(toy(), tmp_path, (), spectator_bins={"radius": []})
    np.testing.assert_allclose(
        table.values("radius", np.arange(9)), table.spectators["radius"][:9], 1e-6
    )
