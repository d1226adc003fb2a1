// Geant4 transport through the solenoid, the time-of-flight wall and the lead glass.
// transport.py builds it, defines the upper-case dimensions and is its only caller.
//
// stdin:  the number of blocks, x and y of each, the number of events; then for each event a seed,
//         the vertex's z and the number of particles, followed by "pdg px py pz" for each.
// stdout: one line per event, with "block light time primary" for each lit block.
// Units are cm, ns and GeV.

#include <FTFP_BERT.hh>
#include <G4Box.hh>
#include <G4EmStandardPhysics_option1.hh>
#include <G4Event.hh>
#include <G4FieldManager.hh>
#include <G4LogicalVolume.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4RunManager.hh>
#include <G4Step.hh>
#include <G4SystemOfUnits.hh>
#include <G4Tubs.hh>
#include <G4UniformMagField.hh>
#include <G4UserEventAction.hh>
#include <G4UserStackingAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <map>
#include <stdexcept>
#include <vector>

namespace {

constexpr double kBlockWidth = 4 * cm;
constexpr double kTubeZ = (FACE_Z + BLOCK_LENGTH) * cm;
constexpr double kRefractiveIndex = 1.62;
constexpr double kAttenuationLength = 160 * cm;
constexpr double kGate = 80 * ns;
constexpr double kLeastLight = 0.2;  // about 2 MeV, far below the read-out's threshold

template <typename T>
T next() {
  T value;
  if (!(std::cin >> value)) throw std::runtime_error("The input ends early.");
  return value;
}

struct BlockLight {
  double amount = 0;
  double weighted_time = 0;
  std::map<int, double> from_primary;
};

// What the user actions share.
struct State {
  const G4LogicalVolume* block = nullptr;
  const G4LogicalVolume* barrel = nullptr;
  std::vector<int> primary_of_track;
  std::map<int, BlockLight> light;
} state;

G4Material* nist(const char* name) { return G4NistManager::Instance()->FindOrBuildMaterial(name); }

G4Material* lead_glass() {
  auto glass = new G4Material("F8-00", 3.61 * g / cm3, 4);
  glass->AddMaterial(nist("G4_LEAD_OXIDE"), 0.450);
  glass->AddMaterial(nist("G4_SILICON_DIOXIDE"), 0.428);
  glass->AddMaterial(nist("G4_POTASSIUM_OXIDE"), 0.104);
  glass->AddMaterial(nist("G4_SODIUM_MONOXIDE"), 0.018);
  return glass;
}

class Hall : public G4VUserDetectorConstruction {
 public:
  Hall() : centres_(next<size_t>()) {
    for (auto& centre : centres_) {
      centre = {next<double>() * cm, next<double>() * cm, kTubeZ - BLOCK_LENGTH * cm / 2};
    }
  }

  G4VPhysicalVolume* Construct() override {
    world_ = new G4LogicalVolume(new G4Box("hall", 2 * m, 2 * m, 7 * m), nist("G4_AIR"), "hall");
    auto field = new G4UniformMagField(G4ThreeVector(0, 0, FIELD_TESLA * tesla));
    add_tube("bore", "G4_AIR", 0, BORE_RADIUS, 0, FIELD_END_Z)
        ->SetFieldManager(new G4FieldManager(field), true);
    state.barrel = add_tube("barrel", "G4_AIR", BORE_RADIUS, 190, 0, BARREL_END_Z);
    add_tube("time of flight", "G4_PLASTIC_SC_VINYLTOLUENE", 9, 126, 604.46, 609.54);

    auto box = new G4Box("block", kBlockWidth / 2, kBlockWidth / 2, BLOCK_LENGTH * cm / 2);
    auto block = new G4LogicalVolume(box, lead_glass(), "block");
    for (size_t index = 0; index < centres_.size(); index++) {
      new G4PVPlacement(nullptr, centres_[index], block, "block", world_, false, index);
    }
    state.block = block;
    return new G4PVPlacement(nullptr, {}, world_, "hall", nullptr, false, 0);
  }

 private:
  G4LogicalVolume* add_tube(const char* name, const char* material, double inner, double outer,
                            double from_z, double to_z) {
    auto tube = new G4Tubs(name, inner * cm, outer * cm, (to_z - from_z) * cm / 2, 0, 360 * deg);
    auto volume = new G4LogicalVolume(tube, nist(material), name);
    new G4PVPlacement(nullptr, {0, 0, (from_z + to_z) * cm / 2}, volume, name, world_, false, 0);
    return volume;
  }

  std::vector<G4ThreeVector> centres_;
  G4LogicalVolume* world_ = nullptr;
};

class ReadPrimaries : public G4VUserPrimaryGeneratorAction {
  void GeneratePrimaries(G4Event* event) override {
    G4Random::setTheSeed(next<long>());
    auto vertex = new G4PrimaryVertex(0, 0, next<double>() * cm, 0);
    for (int left = next<int>(); left > 0; left--) {
      vertex->SetPrimary(new G4PrimaryParticle{next<int>(), next<double>() * GeV,
                                               next<double>() * GeV, next<double>() * GeV});
    }
    event->AddPrimaryVertex(vertex);
  }
};

// Below these energies a particle and its secondaries give no Cherenkov light in time.
bool is_too_slow(const G4Track& track) {
  const int pdg = track.GetDefinition()->GetPDGEncoding();
  const double least = pdg == 11 ? 0.2 : pdg == 22 ? 0.4 : pdg == 2112 ? 1.0 : 0.0;
  return track.GetKineticEnergy() < least * MeV;
}

class TraceAncestry : public G4UserStackingAction {
  G4ClassificationOfNewTrack ClassifyNewTrack(const G4Track* track) override {
    const size_t id = track->GetTrackID(), parent = track->GetParentID();
    auto& primary = state.primary_of_track;
    primary.resize(std::max(primary.size(), id + 1));
    primary[id] = parent ? primary[parent] : id - 1;
    return is_too_slow(*track) ? fKill : fUrgent;
  }
};

// Cherenkov light from track length: following optical photons would be far slower.
class CollectLight : public G4UserSteppingAction {
  void UserSteppingAction(const G4Step* step) override {
    const auto &from = *step->GetPreStepPoint(), &to = *step->GetPostStepPoint();
    auto& track = *step->GetTrack();
    const auto volume = from.GetPhysicalVolume()->GetLogicalVolume();
    if (volume == state.barrel || to.GetGlobalTime() > kGate ||
        (track.GetDefinition()->GetPDGEncoding() == 22 && is_too_slow(track))) {
      track.SetTrackStatus(fStopAndKill);
      return;
    }
    if (volume != state.block || from.GetCharge() == 0) return;
    const double beta = (from.GetBeta() + to.GetBeta()) / 2;
    if (beta * kRefractiveIndex <= 1) return;

    const double to_tube = kTubeZ - (from.GetPosition().z() + to.GetPosition().z()) / 2;
    const double forward_share = 0.6 + 0.4 * from.GetMomentumDirection().z();
    const double amount = step->GetStepLength() / cm * cone(beta) / cone(1) * forward_share *
                          std::exp(-to_tube / kAttenuationLength);
    const double emitted = (from.GetGlobalTime() + to.GetGlobalTime()) / 2;
    auto& light = state.light[from.GetPhysicalVolume()->GetCopyNo()];
    light.amount += amount;
    light.weighted_time += amount * (emitted / ns + to_tube / cm / LIGHT_SPEED_IN_GLASS);
    light.from_primary[state.primary_of_track[track.GetTrackID()]] += amount;
  }

  // sin² of the Cherenkov angle, to which the light per length is proportional.
  static double cone(double beta) { return 1 - 1 / std::pow(beta * kRefractiveIndex, 2); }
};

class WriteLight : public G4UserEventAction {
  void EndOfEventAction(const G4Event*) override {
    for (const auto& [block, light] : state.light) {
      if (light.amount < kLeastLight) continue;
      const auto brightest =
          std::max_element(light.from_primary.begin(), light.from_primary.end(),
                           [](const auto& a, const auto& b) { return a.second < b.second; });
      std::printf("%d %.6g %.6g %d ", block, light.amount, light.weighted_time / light.amount,
                  brightest->first);
    }
    std::printf("\n");
    std::fflush(stdout);
    state.light.clear();
  }
};

}  // namespace

int main() {
  std::cout.rdbuf(std::cerr.rdbuf());  // Geant4's own messages must stay out of the results
  auto run = new G4RunManager;
  auto physics = new FTFP_BERT(0);
  physics->ReplacePhysics(new G4EmStandardPhysics_option1(0));
  physics->SetDefaultCutValue(1 * mm);
  run->SetUserInitialization(new Hall);
  run->SetUserInitialization(physics);
  run->SetUserAction(new ReadPrimaries);
  run->SetUserAction(new TraceAncestry);
  run->SetUserAction(new CollectLight);
  run->SetUserAction(new WriteLight);
  run->Initialize();
  run->BeamOn(next<int>());
  delete run;
}
