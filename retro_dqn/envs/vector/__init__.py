"""Many envs behind one interface, in this process or in worker processes."""
