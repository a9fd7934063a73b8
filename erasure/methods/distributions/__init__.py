"""What the methods share that make the classes alike in more than their means."""
