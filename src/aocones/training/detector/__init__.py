"""The default detector: its network, its targets, its simulated and augmented batches, and fine-tuning.

It learns from the same `prepare` that detection uses.
"""

__all__ = ["method", "tuning"]
