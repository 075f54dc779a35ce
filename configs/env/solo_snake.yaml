name: solo_snake
width: 20
height: 15
tail_is_solid: true
start_length: 3
hunger_per_length: 100
hunger_per_cell: null

step_reward: -0.01
food_reward: 10.0
crash_reward: -50.0
win_reward: 100.0

view: egocentric # or board
view_radius: 4
body_order: relative # or inverse
head_channel: false
tail_channel: false
features: true
hints: true
bearings: false
