name: mini_pacman
maze: null # a file of your own. A null here or below keeps the variant's own.
agent: null # [row, column]
agent_direction: null
ghost: null
ghost_direction: null
food: null
terminal: null
ghost_rand_prob: 0.6
max_steps: 100
food_reward: 1.0
collision_reward: 0.0

view: planes # or egocentric, state
view_radius: 3
