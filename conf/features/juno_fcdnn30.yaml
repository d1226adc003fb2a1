# The paper's FCDNN inputs.
columns: [
  AccumCharge, nPMTs, R_cc, R_cht, rho_cc, rho_cht, pe_mean, pe_std, pe_skew, pe_kurtosis, ht_2p,
  ht_5p, ht_10p, ht_15p, ht_20p, ht_25p, ht_30p, ht_35p, ht_40p, ht_45p, ht_50p, ht_55p, ht_60p,
  ht_65p, ht_70p, ht_75p, ht_80p, ht_85p, ht_90p, ht_95p
]
