
// The regressed value, or the signal probability.
inline double predict(const Values& features, const Hits& hits) {
  double out[n_outputs];
  predict(features, hits, out);
  return out[0];
}
