"""The gate, the manifest, publishing and rollback."""
