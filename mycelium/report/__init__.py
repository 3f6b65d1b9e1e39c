"""One HTML page for people: what the agents have learned, and how to undo what is wrong."""
