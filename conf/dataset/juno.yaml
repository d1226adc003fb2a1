# Without `path`, events are simulated. docs/juno.md lists every key.
_target_: recolab.detectors.juno.Juno
name: juno
fiducial_radius: 17.2
cuts:
  fiducial: edep_r < ${dataset.fiducial_radius}
