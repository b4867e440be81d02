"""The simulated hardware: physical memory, and a processor that executes LLVM IR."""
