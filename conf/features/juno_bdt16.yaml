# The paper's BDT inputs, in the order in which its selection found them.
columns: [
  AccumCharge, R_cht, z_cc, pe_std, nPMTs, ht_kurtosis, ht_25_20p, R_cc, ht_5_2p, pe_mean, J_cht,
  phi_cc, ht_35_30p, ht_20_15p, pe_35p, ht_30_25p
]
