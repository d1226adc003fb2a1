# The JUNO paper's trees. What it leaves open has XGBoost's default, except for max_bin: at 1 MeV,
# 256 bins of charge would each be wider than the resolution.
kind: trees
max_depth: 10
learning_rate: 0.08
n_estimators: 3000
patience: 5
stop_on: mape
subsample: 1
min_child_weight: 1
l2: 1
max_bin: 1024
