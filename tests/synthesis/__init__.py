import models  # noqa: F401  (turns off onnxruntime's telemetry before it loads)
