"""General helpers that do not depend on concept erasure."""
