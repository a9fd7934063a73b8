"""What was asked: one value that the command line, the links and the pages all build and run."""
