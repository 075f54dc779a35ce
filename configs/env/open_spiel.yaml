# @package _global_
# A game of OpenSpiel, which needs the extra open-spiel. It takes the keys of env=custom too.
env:
  _target_: gridarena.envs.open_spiel.env.OpenSpielEnv
  game: kuhn_poker # or one with options, such as goofspiel(num_cards=4)
algo: # information states that are seldom reached need large steps, and a mixture settles only under small ones
  lr: 3.0e-3
  lr_final_share: 0.01
