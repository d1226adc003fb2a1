$arrays

inline float exponential(float x) { return std::exp(x < -80 ? -80.0f : x > 80 ? 80.0f : x); }

inline float activate(float x) { return $activation; }

template <bool hidden, std::size_t n_in, std::size_t n_out>
std::array<float, n_out> layer(const std::array<float, n_in>& in, const float* weights,
                               const float (&biases)[n_out]) {
  std::array<float, n_out> out;
  for (std::size_t j = 0; j < n_out; ++j) out[j] = biases[j];
  // Four inputs a pass, so that the sums go to memory a quarter as often.
  constexpr std::size_t in_fours = n_in - n_in % 4;
  for (std::size_t i = 0; i != in_fours; i += 4) {
    const float* w = weights + i * n_out;
    const float a = in[i], b = in[i + 1], c = in[i + 2], d = in[i + 3];
    for (std::size_t j = 0; j < n_out; ++j)
      out[j] += (a * w[j] + b * w[n_out + j]) + (c * w[2 * n_out + j] + d * w[3 * n_out + j]);
  }
  for (std::size_t i = in_fours; i < n_in; ++i)
    for (std::size_t j = 0; j < n_out; ++j) out[j] += in[i] * weights[i * n_out + j];
  if constexpr (hidden)
    for (float& value : out) value = activate(value);
  return out;
}

inline void forward(const float* features, double* raw) {
  std::array<float, n_features + flagged.size()> x0;
  for (std::size_t j = 0; j < n_features; ++j) {
    // In double, where no finite input can overflow.
    double x = features[j];
    if (has_knees && knee[j] > 0) x = std::asinh(x / knee[j]);
    double z = is_missing(features + j) ? 0 : (x - centre[j]) * factor[j];
    z = z > $limit ? $limit : z < -$limit ? -$limit : z;
    const float bounded = static_cast<float>(z);
    x0[j] = softness[j] > 0 ? bounded / std::sqrt(1 + softness[j] * bounded * bounded) : bounded;
  }
  std::size_t next = n_features;
  for (const int j : flagged) x0[next++] = is_missing(features + j);
$layers
  for (std::size_t k = 0; k < n_outputs; ++k) raw[k] = $last[k];
}
