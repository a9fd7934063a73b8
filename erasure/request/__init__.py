"""A `Request` describes one run. The command line, links and the app all build and execute it."""
