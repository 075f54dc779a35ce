"""The YAML configs."""
