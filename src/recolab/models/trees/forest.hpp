// Three integers per node: a column, a threshold, and where the left child begins. The right child
// follows the left. A leaf reads column 0, which is below everything, and is its own left child.
$arrays

inline std::int32_t step(const std::int32_t* columns, std::int32_t node) {
  // With a mask: GCC turns a product into a branch, which random rows mispredict.
  const std::int32_t* at = nodes + node;
  return at[2] + (3 & -std::int32_t{columns[at[0]] >= at[1]});
}

inline void forward(const float* features, const Hits&, double* raw) {
  // Each input twice, as an integer that sorts like the float: missing goes right, then left.
  std::int32_t columns[2 * n_inputs + 1];
  columns[0] = INT32_MIN;
  for (std::size_t j = 0; j < n_inputs; ++j) {
    const std::int32_t bits = bits_at(features + j), size = bits & size_mask;
    const std::int32_t value = bits < 0 ? -size : size;
    columns[2 * j + 1] = size >= infinity_bits ? infinity_bits : value;
    columns[2 * j + 2] = size >= infinity_bits ? -infinity_bits : value;
  }
  double sums[n_outputs];
  for (std::size_t k = 0; k < n_outputs; ++k) sums[k] = bias[k];
  // Eight trees at a time and no branches, so that the loads overlap.
  for (std::size_t group = 0; group < std::size(depths); ++group) {
    const std::int32_t* root = roots + 8 * group;
    std::int32_t a = root[0], b = root[1], c = root[2], d = root[3];
    std::int32_t e = root[4], f = root[5], g = root[6], h = root[7];
    for (std::int32_t level = 0; level < depths[group]; ++level) {
      a = step(columns, a), b = step(columns, b), c = step(columns, c), d = step(columns, d);
      e = step(columns, e), f = step(columns, f), g = step(columns, g), h = step(columns, h);
    }
    const std::int32_t leaves[] = {a, b, c, d, e, f, g, h};
    for (std::size_t lane = 0; lane < 8; ++lane)
      sums[n_outputs > 1 ? outputs[8 * group + lane] : 0] += from_bits(nodes[leaves[lane] + 1]);
  }
  for (std::size_t k = 0; k < n_outputs; ++k) raw[k] = sums[k];
}
