"""All of params.yaml."""
