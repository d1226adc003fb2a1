"""Against TMVA on `higgs.root`: AUC, training time, and the speed of the generated C++.

Needs RECOLAB_REFERENCE_DATA, and ROOT as tmva.py says. Set OMP_NUM_THREADS=1, as TMVA has.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import tmva
from timing import header, row, scratch

from recolab.config.composer import Composer
from recolab.metrics.roc import auc
from recolab.models.fitting import fit
from recolab.models.folds import plain_split
from recolab.search.tables import Tables
from recolab.workflows.export import export_model

HIGGS = [
    f"dataset.path={Path(os.environ['RECOLAB_REFERENCE_DATA']).resolve() / 'tables/higgs.root'}",
    "dataset.samples=[{tree:sig_tree,label:1},{tree:bkg_tree,label:0}]",
    "features.columns=[m_jj,m_jjj,m_lv,m_jlv,m_bb,m_wbb,m_wwbb]",
]
METHODS = {"Fisher": "Fisher", "BDT": tmva.TUTORIAL_BDT, "MLP": tmva.TUTORIAL_MLP}
SAME_SIZE = {
    "BDT": "model=bdt model.n_estimators=850 model.patience=850 model.max_depth=3 "
    "model.learning_rate=0.003",
    "MLP": "model=mlp model.depth=1 model.width=12 model.activation=tanh",
}
SPLITS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
PROGRAM = """
#include <chrono>
#include <cstdio>
#include "ours.hpp"
#include "THEIRS"
template <class Reader> void time(const Reader& reader, std::vector<std::vector<double>>& rows) {
  double best = 1e9, sum = 0;
  for (int repeat = 0; repeat < 20; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (auto& row : rows) sum += reader.GetMvaValue(row);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  std::printf("%g %g ", 1e6 * best / rows.size(), sum);
}
int main() {
  std::vector<std::string> names(ours::feature_names.begin(), ours::feature_names.end());
  std::vector<std::vector<double>> rows;
  for (float row[ours::n_features]; std::fread(row, sizeof row, 1, stdin) == 1;)
    rows.emplace_back(std::begin(row), std::end(row));
  time(ours::Reader(names), rows);
  time(ReadMETHOD(names), rows);
}
"""


def ours(*overrides):
    config = Composer().config([*HIGGS, *overrides])
    table = Tables().of(config)
    return table, fit(config, plain_split(config, table))


with scratch():
    found, classes = {}, {}
    for split in range(SPLITS):
        for model in "bdt", "mlp":
            table, fitted = ours(f"model={model}", f"dataset.split_seed={split}")
            test = table.rows("test")
            scores = fitted.bundle.predict_rows(table, test)
            found.setdefault(model, []).append(
                (auc(table.target[test], scores), fitted.report.metrics["fit_seconds"])
            )
        rows = np.r_[table.rows("train"), table.rows("val")]  # TMVA needs no hold-out
        for method, options in METHODS.items():
            inputs = table.frame(rows)[table.features]
            result = tmva.train(
                method, options, inputs, table.target[rows], [table.inputs[test]], method
            )
            found.setdefault(f"TMVA {method}", []).append(
                (auc(table.target[test], result.scores[0]), result.seconds)
            )
            classes[method] = result.standalone_class
    header("model", f"test AUC, mean of {SPLITS} splits", "minus TMVA BDT", "training, s")
    for name, results in found.items():
        areas, seconds = np.transpose(results)
        lead = areas - np.transpose(found["TMVA BDT"])[0]
        row(
            name,
            f"{areas.mean():.4f}",
            f"{lead.mean():+.4f} ± {lead.std(ddof=1) / SPLITS**0.5:.4f}",
            np.median(seconds),
        )

    header("C++, -O2", "recolab, µs a row", "TMVA", "TMVA / recolab")
    for method, settings in SAME_SIZE.items():
        bundle = ours(*settings.split())[1].bundle
        export_model(bundle, Path("ours.hpp"))
        Path("main.cpp").write_text(
            PROGRAM.replace("THEIRS", str(classes[method])).replace("METHOD", method)
        )
        subprocess.run(["c++", "-std=c++17", "-O2", "-w", "main.cpp"], check=True)
        own, _, other, _ = map(
            float, subprocess.check_output(["./a.out"], input=table.inputs[test].tobytes()).split()
        )
        row(
            f"{len(bundle.predictors[0].roots)} trees of depth 3"
            if method == "BDT"
            else "7-12-1 network",
            own,
            other,
            other / own,
        )
