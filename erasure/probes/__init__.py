"""The models that look for a concept. One file a probe."""
