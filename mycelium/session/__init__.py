"""What lives as long as an agent's session: the server, its client and the watcher."""
