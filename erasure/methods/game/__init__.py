"""The max-min game behind R-LACE, in torch."""
