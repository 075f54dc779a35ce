"""Games that were played elsewhere: by the official CLI, on the ladder, or against our server."""
