
// The regressed value, or the signal probability.
inline float predict(const float* features) {
  float out;
  predict(features, &out);
  return out;
}

inline double predict(const double* features) {
  double out;
  predict(features, &out);
  return out;
}
