// Reads rows of inputs from stdin and writes their predictions to stdout.
#include <cstdio>

int main() {
  if (!$namespace::self_test()) return 1;
  $number features[$namespace::n_features], outputs[$namespace::n_outputs];
  while (std::fread(features, sizeof features, 1, stdin) == 1) {
    $namespace::predict(features, outputs);
    std::fwrite(outputs, sizeof outputs, 1, stdout);
  }
}
