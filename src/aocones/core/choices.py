"""The values that some options can take. The command's help needs them, so this module imports nothing slow."""

from typing import Literal

type Device = Literal["cpu", "cuda"]
type Preset = Literal["smoke", "cpu", "paper"]
"""How long a training is: seconds, minutes, or as in the paper."""
type Method = Literal["default", "supervised", "stssl-ip", "stssl-l2r", "mtssp", "mtssl", "code"]
"""A way of training a model that counts."""
