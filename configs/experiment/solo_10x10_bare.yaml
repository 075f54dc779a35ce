# @package _global_
# solo_10x10 with no look-ahead among its inputs. The parities in `bearings` let it learn to keep to lanes.
defaults: [solo_10x10, _self_]

env:
  hints: false
  view_radius: 4
