"""What each stage of the default detector's training is shown, and in what shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from aocones.training.detector.batches import ExamplePool
from aocones.training.detector.hard_cases import hard_example, streaked_example
from aocones.training.detector.lookalikes import rod_example, unresolved_example, with_rods
from aocones.training.detector.synthetic import bare_example, simulated_example
from aocones.training.examples import Example
from aocones.training.job import Job
from aocones.training.workers import made_in_workers

_ROOM_FOR_RODS = 9
"""In pixels. Between finer cones, a rod would be under 2 px wide."""
_HARD_SHARE = 0.3
"""The hard cases of stage two, as a share of the simulated images. They come on top of them."""
_STREAKED_SHARE = 0.1
"""The streaked bands of the finish, likewise."""
_FINISH_GAP_SHARE = 0.6
"""Whole mosaics, seen as they are, soon teach the network to fill gaps again."""
_IMAGES_WORTH_WORKERS = 200
type _Simulate = Callable[[np.random.Generator, int], Example]


@dataclass(frozen=True)
class Lessons:
    """The pools of each stage, from the `manual` examples and so many simulated images."""

    manual: Sequence[Example]
    simulated_images: int
    seed: int
    job: Job

    @property
    def simulated_count(self) -> int:
        """How many simulated images all the stages see."""
        return self._streaked_numbers.stop

    @cached_property
    def first(self) -> list[ExamplePool]:
        """Split images get the larger share because their cones are the harder ones to learn."""
        bright = [example for example in self.manual if not example.directional]
        roomy = [example for example in bright if example.intact and example.size > _ROOM_FOR_RODS]
        count, tenth = self.simulated_images, self.simulated_images // 10
        rods = count * 3 // 20
        return [
            ExamplePool([example for example in self.manual if example.directional], 0.42, 0.2, 0.4, favour_dense=True),
            ExamplePool(bright, 0.24, 0.2, 0.4),
            ExamplePool(self._simulated(_scene, range(rods + tenth, count)), 0.38),
            ExamplePool(self._simulated(partial(_rods, roomy=roomy), range(rods)), 0.07, gap_share=0.1),
            ExamplePool(self._simulated(_unresolved, range(rods, rods + tenth)), 0.06),
        ]

    def second(self, labelled: Sequence[Example]) -> list[ExamplePool]:
        """With the hard cases, and the images that the first stage's network `labelled`."""
        return _with_plain(self._harder(labelled), 0.08, 0.1)

    def finish(self, labelled: Sequence[Example]) -> list[ExamplePool]:
        """As the second stage, with streaked bands, and with far more of the marked images as they are."""
        split, bright, *others = self._harder(labelled)
        marked = [replace(pool, gap_share=_FINISH_GAP_SHARE) for pool in (split, bright)]
        numbers = self._streaked_numbers if self._intact else range(0)
        streaked = self._simulated(partial(streaked_example, intact=self._intact), numbers)
        return _with_plain([*marked, *others, ExamplePool(streaked, 0.2)], 0.6, 1.4)

    def _harder(self, labelled: Sequence[Example]) -> list[ExamplePool]:
        """Gaps and speckle are learnt by now, and more of them would cost real cones that are dim or fine."""
        split, bright, scenes, rods, unresolved = self.first
        return [
            replace(split, gap_share=0.25),
            bright,
            replace(scenes, share=0.3),
            replace(rods, share=0.04),
            replace(unresolved, share=0.035),
            ExamplePool(self._hard_cases, 0.17),
            ExamplePool(labelled, 0.16, 0.1, 0.25),
        ]

    @cached_property
    def _hard_cases(self) -> list[Example]:
        numbers = range(self.simulated_images, self._streaked_numbers.start)
        return self._simulated(partial(hard_example, intact=self._intact), numbers)

    @property
    def _streaked_numbers(self) -> range:
        first = self.simulated_images + round(_HARD_SHARE * self.simulated_images)
        return range(first, first + round(_STREAKED_SHARE * self.simulated_images))

    @cached_property
    def _intact(self) -> list[Example]:
        return [example for example in self.manual if example.intact]

    def _simulated(self, simulate: _Simulate, numbers: range) -> list[Example]:
        hardware, examples = self.job.hardware, []
        workers = hardware.cores if len(numbers) > _IMAGES_WORTH_WORKERS else 0
        for example in made_in_workers(partial(_seeded, simulate, self.seed), numbers, workers):
            examples.append(example)
            if hardware.leads:
                self.job.progress("Simulating", len(examples), len(numbers))
        return examples


def _seeded(simulate: _Simulate, seed: int, number: int) -> Example:
    """Each image has a generator of its own, so it is the same whichever process makes it."""
    return simulate(np.random.default_rng([seed, number, 1]), number)


def _scene(rng: np.random.Generator, number: int) -> Example:
    return simulated_example(rng) if number % 15 else bare_example(rng)


def _rods(rng: np.random.Generator, number: int, roomy: Sequence[Example]) -> Example:
    return with_rods(rng, roomy[int(rng.integers(len(roomy)))]) if roomy and number % 3 == 2 else rod_example(rng)


def _unresolved(rng: np.random.Generator, number: int) -> Example:
    return unresolved_example(rng)


def _with_plain(pools: list[ExamplePool], split_share: float, bright_share: float) -> list[ExamplePool]:
    """With the marked images also as they are."""
    split, bright = pools[:2]
    return [*pools, replace(split, share=split_share, plain=True), replace(bright, share=bright_share, plain=True)]
