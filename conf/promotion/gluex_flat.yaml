# A flat quality keeps soft photons, and with them far more split-offs.
limits:
  test/efficiency: {min: 0.83}
  test/background: {max: 0.45}
  variation/*/efficiency_shift: {min: -0.03, max: 0.03}
  variation/*/background_ratio: {max: 1.5}
