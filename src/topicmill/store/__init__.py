"""The only code that knows a workspace's files: where they lie, and what they hold."""
