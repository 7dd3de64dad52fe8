# The default with CUDA. It has the same hyperparameters as cpu, because larger batches and the
# Nature network do not reach a score sooner. Replay and updates follow the device.
version: 2
extends: cpu
