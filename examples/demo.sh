#!/usr/bin/env bash
# The main job on both detectors. Runs go to mlruns/ and files to demo/.
set -euo pipefail
mkdir -p demo
rm -f demo/{juno_resolution.png,hits.parquet,energies.csv,photon_quality.hpp}

step() { printf '\n$ recolab %s\n' "$*" >&2; recolab "$@"; }
best_of() {
  recolab compare --experiment "$1" --paired 0 --json |
    python -c 'import json, sys; print(json.load(sys.stdin)[0]["run_id"])'
}

juno=(experiment=juno experiment_name=juno-demo dataset.events=30000 dataset.test_events=1500)
step train -m "${juno[@]}" model=bdt,mlp
step train -m "${juno[@]}" model=bdt search=trees search.trials=6
step compare --experiment juno-demo --plot demo/juno_resolution.png
step promote "$(best_of juno-demo)" --name juno-demo --reason "best validation MAPE"
step simulate juno demo/hits.parquet --events 200 --seed 7
step predict juno-demo@champion demo/hits.parquet demo/energies.csv --keep event_id,edep
head -n 4 demo/energies.csv

step train experiment=gluex experiment_name=gluex-demo
step promote "$(best_of gluex-demo)" --name gluex-demo --reason "best validation AUC"
step export gluex-demo@champion demo/photon_quality.hpp

printf '\nSee every run and plot with: .venv/bin/recolab ui\n'
