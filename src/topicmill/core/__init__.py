"""What every other package may use: array checks, archives, progress and shards."""
