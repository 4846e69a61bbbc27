"""From a YAML file to validated, expanded and hashed requests."""
