"""Files of named arrays: what they offer, and which array is the vectors."""
