# Any flat table: set path, task and target.
_target_: recolab.data.dataset.Dataset
name: table
