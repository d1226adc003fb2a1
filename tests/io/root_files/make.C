// Makes the files in this folder, whose layouts uproot cannot write: root -l -b -q make.C
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>

constexpr int rows = 60;

void counting(const char* tree, const char* branch, double step) {
  TTree table(tree, "");
  double value;
  table.Branch(branch, &value);
  for (int i = 0; i < rows; ++i) value = step * i, table.Fill();
  table.Write();
}

void with_friends() {
  { TFile file("friend.root", "recreate"); counting("extra", "far", 10); }
  TFile file("main.root", "recreate");
  counting("same", "near", -1);
  TTree events("events", "");
  double a, matrix[2][3];
  struct { float x, v[3]; int m[2][2]; } fixed;
  struct { int n; float w[5]; } varying;
  struct { int y; char name[8]; } tagged;
  struct { float e, hit[5]; } counted;
  std::vector<std::string> names;
  events.Branch("a", &a);
  events.Branch("matrix", matrix, "matrix[2][3]/D");
  events.Branch("fixed", &fixed, "x/F:v[3]/F:m[2][2]/I");
  events.Branch("varying", &varying, "n/I:w[n]/F");
  events.Branch("tagged", &tagged, "y/I:name/C");
  events.Branch("counted", &counted, "e/F:hit[n]/F");
  events.Branch("names", &names);
  for (int i = 0; i < rows; ++i) {
    a = fixed.x = i, varying.n = i % 3;
    for (int k = 0; k < 3; ++k) fixed.v[k] = varying.w[k] = matrix[0][k] = i + k, matrix[1][k] = -k;
    fixed.m[0][0] = 1, fixed.m[0][1] = 2, fixed.m[1][0] = 3, fixed.m[1][1] = i;
    tagged.y = counted.e = i, counted.hit[0] = counted.hit[1] = -i;
    strcpy(tagged.name, i % 2 ? "kaon" : "pi");
    names.assign(i % 3, "mu");
    events.Fill();
  }
  events.SetWeight(2.5);
  events.AddFriend("same");
  events.AddFriend("other=extra", "friend.root");
  events.Write();
}

void with_an_indexed_friend() {
  TFile file("indexed.root", "recreate");
  TTree reversed("reversed", ""), events("events", "");
  int key, twice;
  reversed.Branch("key", &key), reversed.Branch("twice", &twice), events.Branch("key", &key);
  for (int i = 0; i < rows; ++i) key = rows - 1 - i, twice = 2 * key, reversed.Fill(), key = i, events.Fill();
  reversed.BuildIndex("key"), reversed.Write();
  events.AddFriend("reversed"), events.Write();
}

void with_a_variant() {
  auto model = ROOT::RNTupleModel::Create();
  auto x = model->MakeField<float>("x");
  auto either = model->MakeField<std::variant<int, std::string>>("either");
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", "variant.root");
  for (int i = 0; i < rows; ++i) {
    *x = i;
    if (i % 2) *either = i; else *either = "even";
    writer->Fill();
  }
}

void make() {
  with_friends(), with_an_indexed_friend(), with_a_variant();
  TFile file("no_branches.root", "recreate");
  TTree("events", "").Write();
}
