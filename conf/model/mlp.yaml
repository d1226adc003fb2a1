# A 3 x 64 network (Lightning). Batch size and epochs follow the size of the table.
kind: network
