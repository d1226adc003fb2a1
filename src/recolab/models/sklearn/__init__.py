"""TMVA's other classic methods, through scikit-learn."""
