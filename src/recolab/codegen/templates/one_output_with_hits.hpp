// The regressed value, or the signal probability.
inline double predict(const Values& features, const Hits& hits$fold_parameter) {
  double out[n_outputs];
  predict(features, hits$fold_argument, out);
  return out[0];
}
