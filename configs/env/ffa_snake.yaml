name: ffa_snake
num_players: 4
preset: standard # or small, large. It supplies those of the next four that are null.
width: null
height: null
num_apples: null
max_turns: null

rank_reward: 1.0
apple_reward: 0.0
death_reward: 0.0

view: egocentric # or planes
view_radius: 4
head_color: true
hints: true
territory: false
