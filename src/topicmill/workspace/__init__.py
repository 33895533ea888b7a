"""Where files lie, what they hold, and how they are written."""
