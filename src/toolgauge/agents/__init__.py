"""Agent loops and GTA's metrics."""
