"""LLVM IR as typed data: the model, its reader and printer, and analyses over it."""
