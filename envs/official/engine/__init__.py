"""The players `engine` and `minimax`: one compiled search, with a learnt or a hand-written evaluation."""
