$scaling
$layers
inline void forward(const float* features, const Hits&, double* raw) {
  const auto out = layers::last(layers::hidden(scaling::scaled(features)));
  std::copy(out.begin(), out.end(), raw);
}
