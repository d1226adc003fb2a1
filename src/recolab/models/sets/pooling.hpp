namespace $name {

$views
$layers
// Reads this set's lists and writes its pooled values. Both pointers move on.
inline void pool(const Values*& lists, float*& out) {
  constexpr std::size_t width = std::size(origin), n_hidden = $n_hidden;
  const std::vector<Moments> event(lists, lists + width);
  const std::size_t count = lists->numbers.size();
  double total[n_hidden] = {}, weighted[n_hidden] = {}, weights = 0;
  for (std::size_t i = 0; i < count; ++i) {
    float views[5 * width + std::size(pairs) / 2];
    for (std::size_t j = 0; j < width; ++j) {
      const bool exists = is_present(lists[j].numbers[i]);
      const double x = exists ? lists[j].numbers[i] : 0;
      const double shifted = x - origin[j], centred = x - event[j].mean;
      const double found[] = {
          shifted, std::copysign(std::log(1 + std::fabs(shifted) / unit[j]), shifted), centred,
          centred / (event[j].spread + least_spread[j]), centred / std::max(event[j].size, 1e-300)};
      for (std::size_t k = 0; k < 5; ++k)
        if (exists) views[k * width + j] = static_cast<float>(found[k]);
        else set_missing(views + k * width + j);
    }
    for (std::size_t k = 0; k < std::size(pairs) / 2; ++k) {
      const float* left = views + 3 * width + pairs[2 * k];
      const float* right = views + 3 * width + pairs[2 * k + 1];
      if (is_missing(left) || is_missing(right)) set_missing(views + 5 * width + k);
      else views[5 * width + k] = *left * *right;
    }
    const auto hidden = layers::hidden(scaling::scaled(views));
    const double score = layers::last(hidden)[0];
    const double weight = std::exp(score / std::sqrt(1 + score * score / ($limit * $limit)));
    weights += weight;
    for (std::size_t j = 0; j < n_hidden; ++j)
      total[j] += hidden[j], weighted[j] += weight * hidden[j];
  }
  const double size = std::min(static_cast<double>(count), count_scale[1]) / count_scale[0];
  for (std::size_t j = 0; j < n_hidden; ++j) {
    const double mean = count ? total[j] / static_cast<double>(count) : 0;
    out[j] = static_cast<float>(mean);
    out[n_hidden + j] = static_cast<float>(mean * size);
    out[2 * n_hidden + j] = static_cast<float>(count ? weighted[j] / weights : 0);
  }
  lists += width, out += 3 * n_hidden;
}

}  // namespace $name
