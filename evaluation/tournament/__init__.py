"""Playing games among players."""
