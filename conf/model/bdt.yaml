# Boosted trees (XGBoost). Depth and learning rate follow the size of the table.
kind: trees
