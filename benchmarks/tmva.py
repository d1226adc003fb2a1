"""Train a method of ROOT's TMVA in a separate process, for comparisons.

It needs `root` on PATH (conda-forge's `root_base` has TMVA), or the program named in the
environment variable `RECOLAB_ROOT`.

    result = tmva.train("BDT", tmva.TUTORIAL_BDT, inputs, is_signal, [test_inputs], folder)
"""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import uproot

# The settings of TMVA's own classification tutorial.
TUTORIAL_BDT = (
    "NTrees=850:MinNodeSize=2.5%:MaxDepth=3:BoostType=AdaBoost:AdaBoostBeta=0.5:"
    "UseBaggedBoost:BaggedSampleFraction=0.5:SeparationType=GiniIndex:nCuts=20"
)
TUTORIAL_MLP = "NeuronType=tanh:VarTransform=N:NCycles=600:HiddenLayers=N+5:TestRate=5"

MACRO = """
void train() {{
  const std::vector<std::string> names = {names};
  TFile data("data.root");
  TMVA::gConfig().SetDrawProgressBar(false);
  TMVA::Factory factory("tmva", "Silent:AnalysisType=Classification:Transformations=I");
  TMVA::DataLoader loader("dataset");
  for (auto& name : names) loader.AddVariable(name, 'F');
  for (auto sample : {{"Signal", "Background"}}) {{
    loader.AddTree(data.Get<TTree>(sample), sample, 1, "", TMVA::Types::kTraining);
    loader.AddTree(data.Get<TTree>(TString(sample) + "Monitor"), sample, 1, "",
                   TMVA::Types::kTesting);
  }}
  loader.PrepareTrainingAndTestTree("", "NormMode={normalisation}:!V");
  auto method = factory.BookMethod(&loader, "{method}", "{method}", "!H:!V:{options}");
  factory.TrainAllMethods();
  method = dynamic_cast<TMVA::MethodBase*>(factory.GetMethod("dataset", "{method}"));

  TMVA::Reader reader("Silent");
  std::vector<float> row(names.size());
  for (size_t i = 0; i < names.size(); i++) reader.AddVariable(names[i], &row[i]);
  auto trained = dynamic_cast<TMVA::MethodBase*>(
      reader.BookMVA("{method}", "dataset/weights/tmva_{method}.weights.xml"));
  std::ifstream rows("rows.f32", std::ios::binary);
  std::ofstream scores("scores.f64", std::ios::binary);
  while (rows.read(reinterpret_cast<char*>(row.data()), row.size() * sizeof(float))) {{
    double score = reader.EvaluateMVA(trained);
    scores.write(reinterpret_cast<char*>(&score), sizeof score);
  }}
  std::ofstream("seconds.txt") << method->GetTrainTime();
}}
"""


@dataclass(frozen=True)
class Result:
    """`scores` has one array for each table to score. `seconds` is TMVA's own training clock.

    `standalone_class` is the generated C++ file, which defines `Read<method>`.
    """

    scores: list[np.ndarray]
    seconds: float
    standalone_class: Path


def root_program():
    return shutil.which(os.environ.get("RECOLAB_ROOT", "root"))


def train(method, options, inputs, is_signal, to_score, folder, normalisation="None"):
    """Train on all rows of `inputs` and score each table of `to_score`.

    Tables are polars frames or arrays of shape (rows, inputs), without NaN. With the default
    `normalisation` every row weighs the same; TMVA's own default is "EqualNumEvents".
    """
    if not root_program():
        raise SystemExit("No `root` on PATH. Install conda-forge's root_base, or set RECOLAB_ROOT.")
    names = getattr(inputs, "columns", None) or [f"x{i}" for i in range(inputs.shape[1])]
    inputs, *to_score = (np.asarray(table, np.float32) for table in (inputs, *to_score))
    if not all(np.isfinite(table).all() for table in (inputs, *to_score)):
        raise ValueError("TMVA takes no missing values.")
    folder, is_signal = Path(folder), np.asarray(is_signal, bool)
    folder.mkdir(parents=True, exist_ok=True)

    with uproot.recreate(folder / "data.root") as file:
        for sample, rows in ("Signal", inputs[is_signal]), ("Background", inputs[~is_signal]):
            # TMVA insists on test events. A few keep them from counting in its training time.
            for tree, part in (sample, rows), (f"{sample}Monitor", rows[:100]):
                file.mktree(tree, dict.fromkeys(names, np.float32))
                file[tree].extend(dict(zip(names, part.T, strict=True)))
    np.concatenate(to_score).tofile(folder / "rows.f32")
    listed = "{" + json.dumps(names)[1:-1] + "}"
    (folder / "train.C").write_text(
        MACRO.format(names=listed, method=method, options=options, normalisation=normalisation)
    )
    command = [root_program(), "-b", "-l", "-q", "train.C"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"TMVA failed:\n{(done.stdout + done.stderr)[-2000:]}")

    ends = np.cumsum([len(table) for table in to_score])[:-1]
    return Result(
        np.split(np.fromfile(folder / "scores.f64"), ends),
        float((folder / "seconds.txt").read_text()),
        folder / "dataset" / "weights" / f"tmva_{method}.class.C",
    )
