# Without `path`, the ω events in the package are used. docs/gluex.md lists every key.
_target_: recolab.detectors.gluex.GlueX
name: gluex
labels: truth
