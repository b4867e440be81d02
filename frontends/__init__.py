"""How people reach the simulator."""
