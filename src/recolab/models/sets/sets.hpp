$poolings
$scaling
$layers
inline void forward(const float* features, const Hits& hits, double* raw) {
  std::array<float, $n_joined> joined;
  const auto flat = scaling::scaled(features);
  float* next = std::copy(flat.begin(), flat.end(), joined.data());
  const Values* lists = hits.data();
$calls
  const auto out = layers::last(layers::hidden(joined));
  std::copy(out.begin(), out.end(), raw);
}
