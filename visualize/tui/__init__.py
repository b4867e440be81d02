"""The terminal UI. It draws a `carat_sim.debugger.Session`."""
