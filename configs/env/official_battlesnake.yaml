name: official_battlesnake
ruleset: standard # or solo, wrapped, royale, constrictor, wrapped_constrictor
map: standard # or empty, royale
width: 11
height: 11
num_snakes: 2
minimum_food: 1
food_spawn_chance: 15
hazard_damage: 14
shrink_every: 25
max_steps: 5000
timeout: 500 # milliseconds, for players that are servers

food_reward: 0.0
death_reward: -1.0
win_reward: 1.0

view: egocentric # or board
view_radius: 4
territory: true
