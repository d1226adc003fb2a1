# A score that the file already holds. Name it in model.column.
kind: column
