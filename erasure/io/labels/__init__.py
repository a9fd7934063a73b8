"""Labels: how they meet their rows, and how their classes are spelled."""
