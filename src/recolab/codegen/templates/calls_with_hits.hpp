// False if a value is missing in an input or a list that the training data always had.
inline bool can_predict(const Values& features, const Hits& hits$fold_parameter) {
  const auto inputs = detail::with_summaries(features, hits);
  return detail::member_of(inputs.data(), features.numbers.data(), $fold) >= 0;
}

// Writes one value for each of output_names. Without flat inputs, pass {} as the features.
inline void predict(const Values& features, const Hits& hits$fold_parameter, double* out) {
  const auto inputs = detail::with_summaries(features, hits);
  detail::evaluate(inputs.data(), features.numbers.data(), hits, $fold, out);
}
$one_output
namespace detail {

// Predicts for the row that begins at `at`, and returns where the next one does.
inline const double* predict_next(const double* at, double* out) {
  [[maybe_unused]] const int fold = static_cast<int>(*at++);
  const Values features(at, n_features);
  at += n_features;
  Hits hits;
  for (const std::size_t width : set_widths) {
    const auto length = static_cast<std::size_t>(*at++);
    for (std::size_t j = 0; j < width; ++j, at += length) hits.emplace_back(at, length);
  }
  predict(features, hits$fold_argument, out);
  return at;
}

}  // namespace detail
