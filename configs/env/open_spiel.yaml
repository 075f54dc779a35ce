# @package _global_
# A game of OpenSpiel, which needs the extra open-spiel. It takes the keys of env=custom too.
env:
  _target_: gridarena.envs.open_spiel.env.OpenSpielEnv
  game: kuhn_poker # or one with options, in quotes: env.game="'goofspiel(num_cards=4)'"
