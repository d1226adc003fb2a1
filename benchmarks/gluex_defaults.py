"""The default `bdt` and `mlp` against TMVA's methods, on one split of the GlueX shower table.

python benchmarks/gluex_defaults.py [--features gluex_all] [--cycles 600]

TMVA has its tutorial's settings, learns from the training and validation events, and gets 0 for a
missing input. Its MLP needs minutes, and several times longer on all inputs. See tmva.py for ROOT.
"""

import argparse
import os
import tempfile

os.environ["OMP_NUM_THREADS"] = "1"  # as TMVA has

import numpy as np
import tmva

from recolab.config.composer import Composer
from recolab.metrics.bootstrap import paired_difference
from recolab.metrics.roc import Ranking, auc
from recolab.models.fitting import fit
from recolab.models.folds import plain_split
from recolab.search.tables import Tables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", default="gluex_eight")
    parser.add_argument("--cycles", type=int, default=600)
    arguments = parser.parse_args()

    results, tables = {}, Tables()
    for model in "bdt", "mlp":
        overrides = ["dataset=gluex", f"features={arguments.features}", f"model={model}"]
        table = tables.of(config := Composer().config(overrides))
        test, fitted = table.rows("test"), fit(config, plain_split(config, table))
        scores = fitted.bundle.predict_rows(table, test)
        results[model] = scores, fitted.report.metrics["fit_seconds"]

    inputs, rows = np.nan_to_num(table.inputs), np.r_[table.rows("train"), table.rows("val")]
    network = tmva.TUTORIAL_MLP.replace("NCycles=600", f"NCycles={arguments.cycles}")
    for method, options in ("Fisher", "Fisher"), ("BDT", tmva.TUTORIAL_BDT), ("MLP", network):
        with tempfile.TemporaryDirectory() as folder:
            result = tmva.train(
                method, options, inputs[rows], table.target[rows], [inputs[test]], folder
            )
        results[f"TMVA {method}"] = result.scores[0], result.seconds

    is_signal = table.target[test]

    def scorer(name):
        ranking = Ranking(is_signal, results[name][0])
        return lambda draws: ranking.roc(draws).auc

    areas = {name: auc(is_signal, scores) for name, (scores, _) in results.items()}
    best = max((name for name in areas if name.startswith("TMVA")), key=areas.get)
    print(f"| model | test AUC | minus {best} | training, s |\n|---|---|---|---|")
    for name, (_, seconds) in results.items():
        lead = paired_difference(scorer(name), scorer(best), table.event[test])
        print(
            f"| {name} | {areas[name]:.4f} | {lead.value:+.4f} ± {lead.error:.4f} | {seconds:.1f} |"
        )


if __name__ == "__main__":
    main()
