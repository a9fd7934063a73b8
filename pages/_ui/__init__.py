"""Code that the pages share: state, background jobs, widgets and views."""
