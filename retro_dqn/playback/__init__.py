"""Windows, videos, progress displays, datasets, plots and ONNX."""
