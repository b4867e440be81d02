"""The public face of the library. `carat_sim` re-exports what users may rely on."""
