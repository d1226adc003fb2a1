#!/usr/bin/env bash
# Every timing in docs/performance.md; about 90 minutes on two cores. Run it on an idle machine.
set -euo pipefail
cd "$(dirname "$0")"

run() { printf '\n## %s\n' "$*"; python "$@"; }

run commands.py
run juno_speed.py
run scale.py
run reading.py
run sets.py
run sets_accuracy.py
run sets_scale.py
export OMP_NUM_THREADS=1
run gluex_speed.py
run prediction.py
run training.py
run sets.py
run selection.py
run sweeps.py trees
run sweeps.py network_shape 3
if [ -n "${RECOLAB_REFERENCE_DATA:-}" ] && python -c "import hep_ml" 2>/dev/null; then
  run against_hep_ml.py
else
  echo "hep_ml or the reference tables were not found, so the comparison with it is left out."
fi
if command -v "${RECOLAB_ROOT:-root}" >/dev/null; then
  if [ -n "${RECOLAB_REFERENCE_DATA:-}" ]; then run against_tmva.py; fi
else
  echo "ROOT was not found, so the comparisons with TMVA are left out."
fi
