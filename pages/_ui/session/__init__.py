"""What a browser tab remembers, the work that it runs, and what it may do."""
