# The JUNO paper's network: 17 dense layers of 256. The learning rate and its decay are our choice.
kind: network
depth: 17
width: 256
activation: relu
scaling: standard
init: normal
loss: mape
optimizer: adam
learning_rate: 0.0016
schedule: exponential
decay: 0.95
weight_decay: 0
batch_size: 1024
epochs: 500
patience: 25
