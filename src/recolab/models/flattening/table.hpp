// The score at each level, for each point of a grid over the variables of flat_in.
namespace grid {
$arrays
}

inline double flattened(double score, const double* variables) {
  using grid::nodes, grid::levels, grid::quantiles;
  constexpr std::size_t size = std::size(nodes) / n_flat_in, n_levels = std::size(levels);
  constexpr std::size_t n_corners = std::size_t{1} << n_flat_in;
  std::size_t points[n_corners] = {};
  double shares[n_corners];
  std::fill_n(shares, n_corners, 1.0);
  for (std::size_t axis = 0; axis < n_flat_in; ++axis) {
    const double* first = nodes + axis * size;
    const double* below = std::lower_bound(first + 1, first + size - 1, variables[axis]) - 1;
    const double share = std::clamp((variables[axis] - *below) / (below[1] - *below), 0.0, 1.0);
    for (std::size_t corner = 0; corner < n_corners; ++corner) {
      const std::size_t side = corner >> axis & 1;
      points[corner] = points[corner] * size + static_cast<std::size_t>(below - first) + side;
      shares[corner] *= side ? share : 1 - share;
    }
  }
  const auto local = [&](std::size_t level) {
    double total = 0;
    for (std::size_t corner = 0; corner < n_corners; ++corner)
      total += shares[corner] * quantiles[points[corner] * n_levels + level];
    return total;
  };
  std::size_t low = 0, high = n_levels - 1;
  while (high - low > 1) {
    const std::size_t middle = (low + high) / 2;
    (score < local(middle) ? high : low) = middle;
  }
  const double share = (score - local(low)) / (local(high) - local(low));
  return levels[low] + share * (levels[high] - levels[low]);
}
