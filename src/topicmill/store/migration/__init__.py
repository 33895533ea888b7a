"""The one migration: from formats 1 and 2 to today's. No other code knows of another format."""

from topicmill.store.migration.results import upgraded, upgraded_history
from topicmill.store.migration.workspace import migrate

__all__ = ["migrate", "upgraded", "upgraded_history"]
