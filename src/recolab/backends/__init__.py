"""Running a list of jobs: in a loop, with joblib or on Slurm."""
