# With about 70,000 showers to learn from, a narrow network with strong weight decay does best.
kind: network
depth: 3
width: 48
weight_decay: 0.15
batch_size: 512
epochs: 60
patience: 60
