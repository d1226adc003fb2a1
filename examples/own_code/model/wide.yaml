kind: torch
module:
  _target_: my_nets.Wide
  width: 128
