"""What we say to, and read from, the programs that host an agent."""
