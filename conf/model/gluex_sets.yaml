# A shower has few blocks, so none is dropped. Strong weight decay suits some 70,000 showers.
kind: sets
hit_dropout: 0
weight_decay: 0.15
batch_size: 256
epochs: 20
