// Reads rows of inputs from stdin and writes their predictions to stdout.
#include <cstdio>

int main() {
  if (!$namespace::self_test()) return 1;
  std::vector<$number> given;
  for ($number value; std::fread(&value, sizeof value, 1, stdin) == 1;) given.push_back(value);
  $number outputs[$namespace::n_outputs];
  for (const $number* at = given.data(); at != given.data() + given.size();) {
    at = $namespace::detail::predict_next(at, outputs);
    std::fwrite(outputs, sizeof outputs, 1, stdout);
  }
}
