"""Match labels to their rows, and give each class one spelling."""
