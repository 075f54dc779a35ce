# @package _global_
defaults: [rllib_impala, _self_]

algo:
  _target_: ray.rllib.algorithms.appo.APPO
  clip: 0.4
  options: # a short queue, and a target network that keeps up, since runs on a few cores make few updates
    circular_buffer_num_batches: 2
    circular_buffer_iterations_per_batch: 4
    target_network_update_freq: 1
