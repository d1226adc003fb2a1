namespace detail {

template <class Id>
constexpr std::uint64_t bits_of(Id id) {
  if constexpr (std::is_integral_v<Id>) {
    return static_cast<std::uint64_t>(id);
  } else {
    const double value = id;
    std::int64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    const bool is_whole = value == std::floor(value) && std::fabs(value) < 0x1p63;
    return bits_of(is_whole ? static_cast<std::int64_t>(value) : bits);
  }
}

template <class Id>
constexpr std::uint64_t mixed(Id id, std::uint64_t key) {
  std::uint64_t x = bits_of(id) * 0x9E3779B97F4A7C15u + key;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
  x = (x ^ x >> 27) * 0x94D049BB133111EBu;
  return x ^ x >> 31;
}

template <class Id>
constexpr Id size_of(Id id) {
  return id > 0 ? id : Id{0} - id;
}

}  // namespace detail

// The fold of an event. Pass a value for each of id_names, in the type that the file has.
$names
template <$types>
constexpr int fold_of($parameters) {
  return static_cast<int>($formula);
}

// As in Python.
$checks

