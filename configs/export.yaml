defaults:
  - command
  - _self_

policy: ??? # a run folder, a policy folder or a checkpoint
out: policy.onnx
