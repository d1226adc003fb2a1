# The paper's 91 features.
columns: [
  AccumCharge, nPMTs, x_cc, y_cc, z_cc, R_cc, rho_cc, theta_cc, phi_cc, J_cc, gamma_x_cc,
  gamma_y_cc, gamma_z_cc, x_cht, y_cht, z_cht, R_cht, rho_cht, theta_cht, phi_cht, J_cht,
  gamma_x_cht, gamma_y_cht, gamma_z_cht, pe_mean, pe_std, pe_skew, pe_kurtosis, pe_2p, pe_5p,
  pe_10p, pe_15p, pe_20p, pe_25p, pe_30p, pe_35p, pe_40p, pe_45p, pe_50p, pe_55p, pe_60p, pe_65p,
  pe_70p, pe_75p, pe_80p, pe_85p, pe_90p, pe_95p, ht_mean, ht_std, ht_skew, ht_kurtosis, ht_2p,
  ht_5p, ht_10p, ht_15p, ht_20p, ht_25p, ht_30p, ht_35p, ht_40p, ht_45p, ht_50p, ht_55p, ht_60p,
  ht_65p, ht_70p, ht_75p, ht_80p, ht_85p, ht_90p, ht_95p, ht_5_2p, ht_10_5p, ht_15_10p, ht_20_15p,
  ht_25_20p, ht_30_25p, ht_35_30p, ht_40_35p, ht_45_40p, ht_50_45p, ht_55_50p, ht_60_55p,
  ht_65_60p, ht_70_65p, ht_75_70p, ht_80_75p, ht_85_80p, ht_90_85p, ht_95_90p
]
