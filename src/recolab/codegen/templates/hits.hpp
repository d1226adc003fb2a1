// Numbers from a std::vector, an RVec, an array, {1.5, 2} or (pointer, count).
struct Values {
  std::vector<double> numbers;

  Values() = default;
  Values(std::initializer_list<double> given) : numbers(given) {}
  template <class Number, class Count>
  Values(const Number* first, Count count) : numbers(first, first + count) {}
  template <class Container, class = decltype(std::begin(std::declval<const Container&>()))>
  Values(const Container& given) : numbers(std::begin(given), std::end(given)) {}
};

// One event's lists, in the order of list_names. Those of one set have the same length.
using Hits = std::vector<Values>;

namespace detail {

inline bool is_present(const double& value) {
  return !is_missing(&value) && std::fabs(value) <= 3.4028234663852886e38;
}

// Of the values that are present.
struct Moments {
  std::size_t count = 0;
  double sum = 0, mean = 0, spread = 0, size = 0;

  explicit Moments(const Values& list) {
    double first = 0;  // counted from one, a clock keeps its digits
    for (const double& value : list.numbers)
      if (is_present(value)) {
        if (count++ == 0) first = value;
        mean += value - first, size += std::fabs(value);
      }
    const double divisor = count ? static_cast<double>(count) : 1;
    sum = first * static_cast<double>(count) + mean;
    mean = first + mean / divisor, size /= divisor;
    for (const double& value : list.numbers)
      if (is_present(value)) spread += (value - mean) * (value - mean);
    spread = std::sqrt(spread / divisor);
    if (std::fabs(mean) <= 1e-6 * spread) sum = mean = 0;  // the rest is rounding
  }
};

// The flat inputs, and for each set its length and its lists' sums, means and spreads.
inline std::array<float, n_inputs> with_summaries(const Values& features, const Hits& hits) {
  if (features.numbers.size() != n_features || hits.size() != list_names.size())
    throw std::invalid_argument("Give a value for each of feature_names, and all of list_names");
  std::array<double, n_inputs> given;
  double* out = std::copy_n(features.numbers.begin(), n_flat_inputs, given.data());
  std::size_t next = 0;
  for (const std::size_t width : set_widths) {
    const std::size_t length = hits[next].numbers.size();
    *out++ = static_cast<double>(length);
    for (std::size_t j = 0; j < width; ++j, ++next) {
      if (hits[next].numbers.size() != length)
        throw std::invalid_argument(std::string(list_names[next]) + " differs in length from " +
                                    list_names[next - j]);
      const Moments found(hits[next]);
      if (found.count == length) out[j] = found.sum;
      else set_missing(out + j);
      out[width + j] = found.mean, out[2 * width + j] = found.spread;
    }
    out += 3 * width;
  }
  return as_floats(given.data());
}

}  // namespace detail
