"""RLlib's Algorithm, its Learners and its runners, in one process or in many."""
