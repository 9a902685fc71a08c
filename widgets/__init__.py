"""Qt views: they draw values and emit signals."""
