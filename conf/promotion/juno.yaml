# JUNO's requirements for the neutrino mass ordering, in percent.
limits:
  test/a_tilde: {max: 3.0}
  test/max_bias: {max: 1.0}
  test/fit_valid: {min: 1}
