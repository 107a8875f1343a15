"""Trained models as one ONNX graph, checked against them."""
