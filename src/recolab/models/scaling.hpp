namespace scaling {

$arrays

inline auto scaled(const float* values) {
  std::array<float, std::size(centre) + flagged.size()> out;
  for (std::size_t j = 0; j < std::size(centre); ++j) {
    // In double, where no finite input can overflow.
    double x = values[j];
    if (has_knees && knee[j] > 0) x = std::asinh(x / knee[j]);
    double z = is_missing(values + j) ? 0 : (x - centre[j]) * factor[j];
    z = z > $limit ? $limit : z < -$limit ? -$limit : z;
    const float bounded = static_cast<float>(z);
    out[j] = softness[j] > 0 ? bounded / std::sqrt(1 + softness[j] * bounded * bounded) : bounded;
  }
  std::size_t next = std::size(centre);
  for (const int j : flagged) out[next++] = is_missing(values + j);
  return out;
}

}  // namespace scaling
