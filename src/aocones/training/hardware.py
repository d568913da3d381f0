"""Where training runs."""

import logging

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.strategies.ddp import DDPStrategy

from aocones.core.choices import Device
from aocones.core.errors import SettingsError
from aocones.core.threads import core_count


class Hardware:
    """The devices to train on. With several, the command is started again for each, and only the first one writes."""

    def __init__(self, device: Device = "cpu", devices: int = 1) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise SettingsError("no CUDA device is available to torch; train with `device='cpu'`")
        if device == "cuda" and devices > torch.cuda.device_count():
            raise SettingsError(f"`devices={devices}` asks for more than the {torch.cuda.device_count()} CUDA devices")
        if device == "cuda":
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        for talker in ("utilities.rank_zero", "utilities.distributed"):
            logging.getLogger(f"lightning_fabric.{talker}").setLevel(logging.WARNING)
        self.device, self.devices = device, devices
        self.fabric = Fabric(
            accelerator=device,
            devices=devices,
            # A decoder can sit out a whole stage.
            strategy=DDPStrategy(find_unused_parameters=True) if devices > 1 else "auto",
            precision="bf16-mixed" if has_bfloat16 else "32-true",
            # Left to choose, Fabric takes the number of processes from SLURM's or MPI's variables, and starts none.
            plugins=LightningEnvironment(),
        )
        # Making a batch takes about half as long as a CPU takes to learn from it, and far longer than a GPU.
        cores = max(1, core_count() // devices)
        self.workers = min(32, cores - 1 if device == "cuda" else (cores + 1) // 3)
        self.cores = cores
        self._launched = devices == 1

    @property
    def leads(self) -> bool:
        """Whether this is the first process, which writes the files and reports progress."""
        return self.fabric.is_global_zero

    def launch(self) -> None:
        """Start the other processes. Check the inputs first: the others wait for ever on one that has stopped."""
        if not self._launched:
            self.fabric.launch()
            self._launched = True
