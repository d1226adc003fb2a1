# Your own torch.nn.Module. Name it in model.module._target_.
kind: torch
module: {}
