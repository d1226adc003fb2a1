// False if a value is missing in an input or a list that the training data always had.
inline bool can_predict(const Values& features, const Hits& hits) {
  return detail::is_complete(detail::with_summaries(features, hits).data());
}

// Writes one value for each of output_names. Without flat inputs, pass {} as the features.
inline void predict(const Values& features, const Hits& hits, double* out) {
  detail::evaluate(detail::with_summaries(features, hits).data(), hits, out);
}
$one_output
namespace detail {

// Predicts for the row that begins at `at`, and returns where the next one does.
inline const double* predict_next(const double* at, double* out) {
  const Values features(at, n_features);
  at += n_features;
  Hits hits;
  for (const std::size_t width : set_widths) {
    const auto length = static_cast<std::size_t>(*at++);
    for (std::size_t j = 0; j < width; ++j, at += length) hits.emplace_back(at, length);
  }
  predict(features, hits, out);
  return at;
}

}  // namespace detail
