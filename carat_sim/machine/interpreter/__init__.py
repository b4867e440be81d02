"""The interpreter: one instruction at a time. It is the reference for what each one means."""
