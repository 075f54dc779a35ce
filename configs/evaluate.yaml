defaults:
  - command
  - _self_
  - env: null

# Run or policy folders, runs/a/checkpoints, runs/seeds/*, champion, scripted players,
# python:module.Class, llm:model, text:module.function, and a+b for a team of two
players: ???
against: [] # whom a method's seeds are measured against; [] is the players that are no runs
cross_play: false # true plays every pairing of the players as teammates, against `against` or the strongest scripted player
env: {} # without env=<name>, the first policy's game, changed by any env.<option> given
games: 1000 # for each combination of players
seed: 0
sample: null # true draws a policy's actions as in training, false takes the likeliest; null does as its run did
shield: true # false takes a policy's shield away
out: null # reports/<time>. An interrupted tournament in it is resumed.
gif: true
html: true
replays: null # games to save and to show in the report, mostly losses of each player; null is two a player, from 8 to 32
keep_games: [] # and these, by their number in games.csv

llm:
  url: null # of an OpenAI-compatible API, such as http://localhost:8000/v1; null takes $OPENAI_BASE_URL
  key_env: null # the variable with the key for that URL; null sends $OPENAI_API_KEY, but only to its own service
  temperature: 0.7
  max_tokens: 1024 # of a reply
  token_budget: auto # for each player, prompts included; null is none. auto is 1000000, or none on localhost with no key
  extra: {} # more fields for the request; a null removes one
  concurrency: 8
  timeout_seconds: 120
  outage_retries: 5
  backoff_seconds: 1.0 # doubled at each retry
  move_retries: 3 # after a reply that holds no move, and after one that is cut off

cluster:
  workers: 0 # Ray tasks that play side by side; 0 plays in this process, or with an address on every CPU there
  address: null # a Ray head's host:port, or auto; null starts a private Ray for the workers
  code: []
  connect_seconds: 20
  patience_seconds: 300
