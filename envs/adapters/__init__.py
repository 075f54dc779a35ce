"""Games as PettingZoo and Gymnasium envs, and such envs as simulators."""
