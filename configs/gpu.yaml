# The default with CUDA. It learns as cpu does: on an H100, neither larger batches nor the Nature
# network on larger frames reached a score sooner. The device alone moves replay and the updates.
version: 1
extends: cpu
