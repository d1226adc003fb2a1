namespace $name {

inline constexpr std::size_t n_outputs = $n_outputs;
$constants

inline double baseline(const float* features) {
  if constexpr (baseline_input < 0) return 1;
  else return slope * features[baseline_input] + intercept;
}

inline double calibrated(double value) {
  if (value <= knots[0]) return value + shifts[0];
  for (std::size_t k = 1; k < std::size(knots); ++k)
    if (value < knots[k]) {
      const double share = (value - knots[k - 1]) / (knots[k] - knots[k - 1]);
      return value + shifts[k - 1] + share * (shifts[k] - shifts[k - 1]);
    }
  return value + shifts[std::size(shifts) - 1];
}

$flattening
$forward
inline void evaluate(const float* features, const Hits& hits, const double* flat, double* out) {
  double raw[n_outputs];
  forward(features, hits, raw);
  for (std::size_t k = 0; k < n_outputs; ++k) raw[k] = raw[k] * scale + offsets[k];
  if constexpr (link == Link::softmax) {
    double largest = raw[0], sum = 0;
    for (const double value : raw) largest = value > largest ? value : largest;
    for (double& value : raw) sum += value = std::exp(value - largest);
    for (double& value : raw) value /= sum;
  } else if constexpr (link == Link::sigmoid) {
    raw[0] = sigmoid(raw[0]);
  } else {
    raw[0] = calibrated(raw[0] * baseline(features));
    if constexpr (is_logarithm) raw[0] = std::exp(raw[0] < max_exponent ? raw[0] : max_exponent);
  }
  if constexpr (n_flat_in > 0) raw[0] = sigmoid(flattened(raw[0], flat));
  for (std::size_t k = 0; k < n_outputs; ++k) out[k] = raw[k];
}

}  // namespace $name
