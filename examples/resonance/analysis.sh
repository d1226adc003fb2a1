#!/usr/bin/env bash
# A search for a mass peak, from the ntuples to the fit and C++. Run it in an empty folder.
#
#     analysis.sh [SIGNAL_EVENTS [SEED [OVERRIDE...]]]
set -euo pipefail
here=$(dirname "$0")
field() { python -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }

python "$here/make_events.py" "${1:-1000}" "${2:-0}"

# Learn from the control channel how the simulation is wrong, and correct the signal for it.
weights=$(recolab reweight control_simulation.root control_data.root control_reweighted.root \
  --columns isolation,width --json | field run_id)
recolab predict "$weights" signal.root signal_reweighted.root

# Simulated signal against the data's sidebands: five deployed folds, flat in mass.
recolab train --config-dir "$here/conf" experiment=resonance "${@:3}" | tee train.txt
model=$(grep -Eo '[0-9a-f]{32}' train.txt)

# The best cut for the events expected within 3 GeV of the peak.
recolab cut "$model" --signal-yield 950 --background-yield 15000 --json | tee cut.json

# Only now is the window opened.
recolab predict "$model" data.root scored.parquet
python "$here/fit_peak.py"

# The same selection in C++.
recolab export "$model" classifier.hpp
c++ -std=c++17 -O2 -I. "$here/select.cpp" -o select
recolab predict "$model" data.root scored.csv --keep event,mass,energy,pt_share,isolation,width
tail -n +2 scored.csv | cut -d, -f1-6 | tr , ' ' | ./select "$(field cut <cut.json)"
