"""The probes: models that are trained to predict a concept from the vectors."""
