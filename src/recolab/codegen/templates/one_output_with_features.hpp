
// The regressed value, or the signal probability.
inline float predict(const float* features) {
  float out[n_outputs];
  predict(features, out);
  return out[0];
}

inline double predict(const double* features) {
  double out[n_outputs];
  predict(features, out);
  return out[0];
}
