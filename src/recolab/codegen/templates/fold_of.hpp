namespace detail {

constexpr std::uint64_t mixed(std::uint64_t value, std::uint64_t key) {
  std::uint64_t x = value * 0x9E3779B97F4A7C15u + key;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
  x = (x ^ x >> 27) * 0x94D049BB133111EBu;
  return x ^ x >> 31;
}

template <class Id>
constexpr Id size_of(Id id) {
  return id > 0 ? id : Id{0} - id;
}

}  // namespace detail

// The fold of an event. Pass one integer for each of id_names.
$names
template <$types>
constexpr int fold_of($parameters) {
  static_assert($are_integers, "Pass event numbers as integers");
  return static_cast<int>($formula);
}

// As in Python.
$checks

