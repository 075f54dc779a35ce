name: battlesnake
teams_count: 2
team_snakes_count: 2
size: [9, 9]
min_food_count: 3
food_spawn_interval: 10
max_steps: null

food_reward: 0.1
approach_reward: null # food_reward / (width + height)
death_reward: -1.0
teammate_death_reward: -1.0
kill_reward: 1.0
win_reward: 1.0
low_health_reward: 0.0 # for each turn begun with less than 25 health

view: egocentric # or planes, colors
view_radius: 4
head_color: true
hints: true
territory: false
three_actions: false
