"""The emulator, the pipeline around it, and the processes that it runs in."""
