# At the working point, which is set for 85% efficiency on validation data.
limits:
  test/efficiency: {min: 0.83}
  test/background: {max: 0.02}
