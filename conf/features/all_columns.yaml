# Every numeric column except target, weight, id, truth and spectator columns.
columns: []
