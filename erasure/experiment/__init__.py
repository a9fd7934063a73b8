"""Split, fit, audit. The pages and the command line both run this, so their numbers agree."""
