# All but dtTrSh, which needs track times far better than a real detector has.
columns:
  [nHits, e9e25Sh, e1e9Sh, sumUSh, sumVSh, asymUVSh, speedSh, log_least_share, mean_log_share,
   entropy, beyond_third, outside_quad, outside_nine, behind_top, offset_large, offset_small,
   mean_distance, block_moment, radial_block_offset, radial_moment, azimuthal_moment, minor_width,
   soft_u_moment, u_skew, delay, soft_delay, latest_delay, time_spread, time_tilt_radial,
   time_tilt_u, time_tilt_outward]
