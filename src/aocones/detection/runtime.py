"""The only module that imports onnxruntime."""

import os

# onnxruntime reports usage over the network unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from aocones.core.choices import Device
from aocones.core.errors import AOConesError, SettingsError
from aocones.core.threads import thread_count
from aocones.core.types import Array

# On Windows, events go through the system's tracing, which has a switch of its own.
onnxruntime.disable_telemetry_events()
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_NO_USABLE_GPU = "onnxruntime found no usable CUDA GPU; check the driver, or use `device='cpu'`"


class GpuError(AOConesError):
    """The GPU failed in the middle of a run."""


class Network:
    """A network on one device. If that device fails, it raises; it never moves to another."""

    def __init__(self, onnx: bytes, device: Device = "cpu") -> None:
        provider = _PROVIDERS[device]
        if provider not in onnxruntime.get_available_providers():
            raise SettingsError(
                "`device='cuda'` needs onnxruntime-gpu installed in place of onnxruntime, and a CUDA GPU"
            )
        options = onnxruntime.SessionOptions()
        # onnxruntime's default counts every core of a cluster node.
        options.intra_op_num_threads = thread_count()
        # Threads that spin after a run would take the cores from the filters between runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory plan is kept per input shape, and images come in every shape.
        options.enable_mem_pattern = False
        self._device = device
        try:
            # By default, a GPU that fails now or in any later run is replaced with the CPU.
            self._session = onnxruntime.InferenceSession(onnx, options, providers=[provider], enable_fallback=0)
        except Exception as error:
            if device == "cpu":
                raise
            raise SettingsError(f"{_NO_USABLE_GPU}. It said: {error}") from error
        # Where CUDA's libraries do not load, the session opens on the CPU even so.
        if provider not in self._session.get_providers():
            raise SettingsError(_NO_USABLE_GPU)

    def __call__(self, channels: Array) -> list[Array]:
        """The output planes for one (channels, height, width) input."""
        return [output[0, 0] for output in self._run(channels)]

    def release(self, smallest: Array) -> None:
        """Give back the memory kept from the largest input so far. onnxruntime does so only as part of a run."""
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self._run(smallest, options)

    def _run(self, channels: Array, options: onnxruntime.RunOptions | None = None) -> list[Array]:
        try:
            return list(self._session.run(None, {"image": channels[None]}, options))
        # onnxruntime's errors have no base class of their own.
        except Exception as error:
            if self._device == "cpu":
                raise
            raise GpuError(f"the GPU failed; try again, or use `device='cpu'`. onnxruntime said: {error}") from error
