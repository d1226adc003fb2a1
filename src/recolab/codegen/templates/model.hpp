// A model trained with recolab. C++17, no dependencies, safe to call from many threads.
//
// Pass the inputs in the order of feature_names, with NaN for a missing one. derived_features lists
// those that you must compute first. Scaling and the output transform are inside.
// Where n_folds is above 1, each call takes the event's fold: see fold_of or fold_formula.
// A row that the model cannot predict gives NaN. Under -ffast-math, where std::isnan is always
// false, ask can_predict instead.
// Where needs_doubles is true, floats lose too many digits: pass doubles.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace $namespace {

$facts
inline constexpr std::size_t n_features = feature_names.size();
inline constexpr std::size_t n_outputs = output_names.size();

namespace detail {

enum class Link { identity, sigmoid, softmax };
$constants
inline constexpr std::size_t n_inputs = std::size(required), n_flat_in = flat_in.size();

// Missing values are told by their bits, which no compiler option can change.
inline constexpr std::int32_t infinity_bits = 0x7f800000, size_mask = 0x7fffffff;

inline std::int32_t bits_at(const float* value) {
  std::int32_t bits;
  std::memcpy(&bits, value, sizeof bits);
  return bits;
}

inline float from_bits(std::int32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline bool is_missing(const float* value) { return (bits_at(value) & size_mask) >= infinity_bits; }

inline bool is_missing(const double* value) {
  std::uint64_t bits;
  std::memcpy(&bits, value, sizeof bits);
  return (bits >> 52 & 0x7ff) == 0x7ff;
}

inline bool is_nan(const float* value) { return (bits_at(value) & size_mask) > infinity_bits; }

inline bool is_nan(const double* value) {
  std::uint64_t bits;
  std::memcpy(&bits, value, sizeof bits);
  return bits << 1 > std::uint64_t{0x7ff} << 53;
}

template <class Number>
void set_missing(Number* value) {
  const volatile std::uint64_t hidden_nan = ~std::uint64_t{0};
  const std::uint64_t bits = hidden_nan;
  std::memcpy(value, &bits, sizeof *value);
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(x < -80 ? 80 : -x)); }

// An input with a large offset is counted from its origin before it becomes a float.
template <class Number>
std::array<float, n_inputs> as_floats(const Number* given) {
  std::array<float, n_inputs> features;
  for (std::size_t j = 0; j < n_inputs; ++j) {
    const double value = is_missing(given + j) ? 1e300 : (given[j] - origins[j]) * units[j];
    if (std::fabs(value) <= 3.4028234663852886e38) features[j] = static_cast<float>(value);
    else set_missing(&features[j]);
  }
  return features;
}

}  // namespace detail

$hits
namespace detail {

$heads
// Which model serves a row, or -1. `given` has a number for each of feature_names.
template <class Given>
int member_of(const float* features, const Given* given, int fold) {
  if (fold < 0 || fold >= n_folds)
    throw std::out_of_range("Pass a fold below n_folds, and not the event number itself");
  for (std::size_t j = 0; j < n_inputs; ++j)
    if (required[j] && is_missing(features + j)) return -1;
  for (const std::size_t j : flat_in)
    if (is_missing(given + j)) return -1;
  [[maybe_unused]] const auto x = [&](std::size_t j) { return static_cast<double>(given[j]); };
  [[maybe_unused]] const auto has = [&](std::size_t j) { return !is_nan(given + j); };
  const bool inside[] = {$categories};
  if (std::count(std::begin(inside), std::end(inside), true) != 1) return -1;
  const auto category = std::find(std::begin(inside), std::end(inside), true) - inside;
  const int member = fold * static_cast<int>(std::size(inside)) + static_cast<int>(category);
  switch (member) {
$baselines
  }
  return -1;
}

template <class Given, class Number>
void evaluate(const float* features, const Given* given, const Hits& hits, int fold, Number* out) {
  double variables[1 + n_flat_in] = {}, raw[n_outputs];
  std::transform(flat_in.begin(), flat_in.end(), variables, [&](std::size_t j) { return given[j]; });
  switch (member_of(features, given, fold)) {
$evaluations
    default:
      for (std::size_t k = 0; k < n_outputs; ++k) set_missing(out + k);
      return;
  }
  for (std::size_t k = 0; k < n_outputs; ++k) out[k] = static_cast<Number>(raw[k]);
}

}  // namespace detail

$fold_of$calls
// Whether this build reproduces Python on the test vectors above.
inline bool self_test() {
  using namespace detail;
  std::vector<double> given(std::size(test_inputs));
  std::memcpy(given.data(), test_inputs, sizeof test_inputs);
  const double* at = given.data();
  for (std::size_t row = 0; row < std::size(test_outputs) / n_outputs; ++row) {
    double wanted[n_outputs], found[n_outputs];
    std::memcpy(wanted, test_outputs + row * n_outputs, sizeof wanted);
    at = predict_next(at, found);
    for (std::size_t k = 0; k < n_outputs; ++k) {
      if (is_missing(wanted + k) != is_missing(found + k)) return false;
      if (is_missing(wanted + k)) continue;
      if (std::fabs(found[k] - wanted[k]) > test_tolerances[row * n_outputs + k]) return false;
    }
  }
  return true;
}

}  // namespace $namespace
