// The regressed value, or the signal probability.
inline float predict(const float* features$fold_parameter) {
  float out[n_outputs];
  predict(features$fold_argument, out);
  return out[0];
}

inline double predict(const double* features$fold_parameter) {
  double out[n_outputs];
  predict(features$fold_argument, out);
  return out[0];
}
