"""The sentences that describe a result."""
