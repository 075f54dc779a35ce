"""Search at play time, with a policy's values at the leaves."""
