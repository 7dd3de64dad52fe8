"""Find variables in RAM by how they behave. All of it runs in a worker process."""
