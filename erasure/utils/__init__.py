"""Small pieces that know nothing of erasure."""
