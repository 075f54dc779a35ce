# @package _global_
# Your own env, with any other env.<key> as its options. A Gymnasium env needs only env.id.
env:
  _target_: gymnasium.make # or what makes a PettingZoo or Gymnasium env, or your own Game class
  # wrappers: [{_target_: supersuit.clip_reward_v0, upper_bound: 2}] # innermost first
  # _teams_: [0, 0, 1] # or one, each, roles
  # _roles_: [hunter, hunter, prey] # or one
  # _layout_: channels_first
  # _tuples_: agents # or parts
  # _identity_: 0
  # _entities_: 64 # the most in a Sequence
  # _leave_out_: true # the parts of an observation that have no fixed size
  # _infos_: false # if `alive` and `cost` in its infos mean something else
  # _max_turns_: 500
