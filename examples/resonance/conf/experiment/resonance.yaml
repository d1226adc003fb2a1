# @package _global_
dataset:
  samples:
    - {path: signal_reweighted.root, label: signal, weight: reweight}
    # The window stays blind: no event in it is used before the fit.
    - {path: data.root, label: background, cuts: {sidebands: abs(mass - 125) > 4}}
  balance: true
cv: {folds: 5, deploy: true, fold_of: event % 5}
target: {flat_in: [mass], flat_for: background}
