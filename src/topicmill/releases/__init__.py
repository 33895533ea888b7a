"""The gate, the manifest, publishing, rollback and recovery."""
