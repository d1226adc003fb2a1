# At the working point, which is set for 85% efficiency on validation data.
limits:
  test/efficiency: {min: 0.83}
  test/background: {max: 0.025}
  variation/*/efficiency_shift: {min: -0.03, max: 0.03}
  variation/*/background_ratio: {max: 1.5}
