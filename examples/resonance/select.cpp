// Counts the events that pass a cut. Each line of stdin has event, mass, energy, pt_share,
// isolation and width; in an experiment's framework they would come from its event.
#include <iostream>

#include "classifier.hpp"

int main(int, char** arguments) {
  const double cut = std::stod(arguments[1]);
  const classifier::Reader reader({"mass", "energy", "pt_share", "isolation", "width"});
  std::vector<double> values(5);
  long passing = 0;
  for (long long event; std::cin >> event;) {
    for (double& value : values) std::cin >> value;
    passing += reader.GetMvaValue(values, classifier::fold_of(event)) >= cut;
  }
  std::cout << "C++ keeps " << passing << " events\n";
}
