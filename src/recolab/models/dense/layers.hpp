namespace layers {

$arrays

inline float exponential(float x) { return std::exp(x < -80 ? -80.0f : x > 80 ? 80.0f : x); }

inline float activate(float x) { return $activation; }

template <bool is_hidden, std::size_t n_in, std::size_t n_out>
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
  if constexpr (is_hidden)
    for (float& value : out) value = activate(value);
  return out;
}

inline auto hidden(const std::array<float, $n_in>& x) { return $hidden; }

inline auto last(const std::array<float, $n_hidden>& x) {
  return layer<false>(x, weight$last, bias$last);
}

}  // namespace layers
