metric: tails
limits:
  test/tails: {max: 0.5}
