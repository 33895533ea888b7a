"""The history of refreshes, their status, and notifications."""
