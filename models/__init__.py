"""Scorers on arrays."""

import os

# onnxruntime reports to Microsoft unless this is set before it loads. Nothing may leave the machine.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
