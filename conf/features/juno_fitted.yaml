# Our features from a fitted vertex, which need dataset.fitted=true, and some of the paper's.
columns: [
  light, log_light, x_fit, y_fit, z_fit, R_fit, cos_theta_fit, t_fit, acceptance,
  charge_per_light, occupancy_per_light, delay_0, delay_1, delay_2, delay_3, delay_4, delay_5,
  delay_6, delay_7, delay_8, band_0, band_1, band_2, band_3, band_4, band_5, band_6, band_7,
  band_8, band_9, band_10, band_11, R_cc, z_cc, R_cht, pe_mean, pe_std
]
