"""The store: notes, their versions and the log. Nothing here prints or knows an exit code."""
