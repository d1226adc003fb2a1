# The shape of the experiment's network, 8-11-1, with scaling that outliers cannot set.
kind: network
depth: 1
width: 11
activation: gaussian
