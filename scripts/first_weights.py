"""The first release's weights as a start for today's network, which has the same layers but keeps its values bounded.

Dividing a channel by a number, and multiplying the weights that read it by the same, leaves a network's answers as
they were. So each channel is scaled to fit the bound, as measured on healthy mosaics. The far larger values with which
the first network silences empty fields are cut off, and training has to learn that part again.
"""

import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from aocones.detection.card import CARD_FILE, WEIGHTS_FILE, Card
from aocones.training.calibrate import split_marked
from aocones.training.data import Item, manual_examples
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.first_unet import FirstConeNet
from aocones.training.detector.unet import ConeNet

RELEASED = "7d1240c:src/aocones/detection/bundled"
TOP = 3.5
"""Where the 99.9th percentile of a channel is put."""
GATE_GAINS = 1, 2, 2, 1
"""For each level. The first network's gates run up to 2, and today's up to 1."""
BATCHES, SAMPLES = 40, 2000


def released(name: str) -> bytes:
    """A file of the first release's model, from the repository's history."""
    return subprocess.check_output(["git", "show", f"{RELEASED}/{name}"], cwd=Path(__file__).parent)


def starting_network(items: Sequence[Item]) -> ConeNet:
    """The scales are measured on the marked `items` that training will learn from."""
    first, pool = FirstConeNet(), ExamplePool(manual_examples(split_marked(items)[0]), 1)
    first.load_state_dict(safetensors.torch.load(released(WEIGHTS_FILE)))
    batches = map(Batches([pool], 16 * 96 * 96, 0), range(BATCHES))
    gradable = (inputs[answers[:, 3].float().mean((1, 2)) < 0.2].float() for inputs, answers in batches)
    return bounded_copy(first, filter(len, gradable))


def with_origin(card: Card) -> Card:
    """`card`, saying which weights its model started from and what those had learnt."""
    first = Card.model_validate_json(released(CARD_FILE))
    settings = card.settings | {"started_from": first.onnx_sha256}
    return card.model_copy(update={"settings": settings, "training_data": first.training_data + card.training_data})


def sampled_values(network: nn.Module, inputs: Iterable[Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """What goes into each layer and what comes out, by its name, with a row for each channel."""
    going_in, coming_out, generator = defaultdict(list), defaultdict(list), torch.Generator().manual_seed(0)

    def keep(name: str, _: nn.Module, given: tuple[Tensor], result: Tensor) -> None:
        for samples, values in ((going_in, given[0]), (coming_out, result)):
            if isinstance(values, Tensor):
                rows = values.transpose(0, 1).flatten(1)
                samples[name].append(rows[:, torch.randint(rows.shape[1], (SAMPLES,), generator=generator)])

    for name, layer in network.named_modules():
        layer.register_forward_hook(partial(keep, name))
    with torch.no_grad():
        for each in inputs:
            network(each)
    return tuple({name: torch.cat(rows, 1) for name, rows in each.items()} for each in (going_in, coming_out))


def unit_for(highest: Tensor) -> Tensor:
    """A channel that is nearly always zero is not magnified without limit."""
    return highest.clamp(min=0.1 * highest.mean().item()) / TOP


def copy_scaled(source: nn.Module, target: nn.Module, unit_in: Tensor, unit_out: Tensor, lift_in=0, lift_out=0) -> None:
    """Make `target` do as `source` does, for values that are raised by a `lift` and then divided by a `unit`."""
    weights = source.weight.data.reshape(len(unit_out), -1, len(unit_in))
    target.weight.data = (weights * unit_in / unit_out[:, None, None]).flatten(1)
    target.bias.data = (source.bias.data + lift_out - (weights * lift_in).sum((1, 2))) / unit_out


def bounded_copy(first: FirstConeNet, mosaics: Iterable[Tensor]) -> ConeNet:
    """`mosaics` are batches of the network's input."""
    (going_in, coming_out), network = sampled_values(first, mosaics), ConeNet()

    def highest(values: Tensor) -> Tensor:
        return values.quantile(0.999, dim=1)

    def sparse_unit(name: str) -> Tensor:
        return unit_for(1.5 * going_in[name].quantile(0.9995, dim=1))

    def copy_residual(name: str, unit: Tensor, lift: Tensor | int = 0) -> None:
        sources, targets = (each.get_submodule(name).convs for each in (first, network))
        units = [unit, *(sparse_unit(f"{name}.convs.{at}") for at in range(1, len(sources))), unit]
        for at, pair in enumerate(zip(sources, targets, strict=True)):
            copy_scaled(*pair, *units[at : at + 2], lift * (at == 0), -lift * (at == len(sources) - 1))

    # The first network let a level go negative when context was added to it.
    lifts = [(-going_in[f"decode.{level}"].quantile(0.02, dim=1)).clamp(min=0) for level in range(3)]
    decoded = [
        torch.maximum(highest(going_in[f"decode.{level}"]) + lift, highest(coming_out[f"decode.{level}"]))
        for level, lift in enumerate(lifts)
    ] + [highest(going_in["direction_head"])]
    units, unit_before = [], torch.ones(2)
    for level, gain in enumerate(GATE_GAINS):
        encoded = torch.maximum(*(highest(each[f"encode.{level}"]) for each in (going_in, coming_out)))
        unit = unit_for((decoded[level] / gain).clamp(encoded, 4 * encoded))
        copy_scaled(first.down[level], network.down[level], unit_before, unit)
        copy_residual(f"encode.{level}", unit)
        units.append(gain * unit)
        unit_before = unit

    verdict_unit = sparse_unit("survey.shift")
    copy_scaled(first.survey.judge, network.judge, units[-1], verdict_unit)
    copy_scaled(first.survey.shift, network.shift, verdict_unit, units[-1])
    for source, target in zip(first.survey.gates, network.gates, strict=True):
        copy_scaled(source, target, verdict_unit, torch.ones_like(source.bias))
    for level, lift in enumerate(lifts):
        copy_scaled(first.narrow[level], network.narrow[level], units[level + 1], units[level], lift_out=lift)
        copy_residual(f"decode.{level}", units[level], lift)
    for head, level in (("heat_head", 0), ("cell_head", 1), ("direction_head", 3)):
        source = first.get_submodule(head)
        copy_scaled(source, network.get_submodule(head), units[level], torch.ones_like(source.bias))
    return network
