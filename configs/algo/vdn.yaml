defaults: [pqn, _self_]

_target_: gridarena.training.algorithms.vdn.VDN
