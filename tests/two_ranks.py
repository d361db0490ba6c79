"""Run by torchrun, in a folder with a small set for each method. It leaves gradients and runs to compare."""

import os
import signal
import sys
from itertools import product
from pathlib import Path

from safetensors.torch import save_file

from rushes.trainers.training.feed import Feed
from rushes.trainers.training.learner import Learner
from rushes.trainers.training.loop import train
from rushes.trainers.training.world import joined_world
from tests.tiny_training import METHODS, tiny_config, tiny_model

CASES = list(product(METHODS, ("ddp", "fsdp")))
COMMON = ("data.batch_size=4", "flow.condition_dropout=0.3", "optimiser.learning_rate=3e-4", "system.device=cpu")


def config_of(method, *assignments):
    return tiny_config(method, *COMMON, *assignments)


def first_gradients(dataset, config, world):
    feed, learner = Feed(dataset, config, world), Learner(tiny_model(config, is_trained=True), config, world)
    learner.accumulate(feed.examples(next(iter(feed.loader))), step=0)
    return {name: one.grad.full_tensor() if learner.is_sharded else one.grad for name, one in learner.weights.items()}


def main(folder):
    with joined_world("cpu") as world:
        for method, parallel in CASES:
            options = (f"system.parallel={parallel}", "system.micro_batch=1", "system.activation_checkpointing=true")
            gradients = first_gradients(folder / method, config_of(method, *options), world)
            if world.is_first:
                copies = {name: values.clone() for name, values in gradients.items()}
                save_file(copies, folder / f"{method}-{parallel}.safetensors")
            options += ("optimiser.steps=5", "output.sample_every=2", "sampling.steps=1")
            update = Learner.update

            def signalled(learner, step, update=update):
                if step == 2 and world.rank == 1:
                    os.kill(os.getpid(), signal.SIGTERM)
                return update(learner, step)

            Learner.update = signalled
            outcome = train(folder / method, folder / f"{method}-{parallel}", config_of(method, *options))
            assert outcome == (3, signal.SIGTERM)
            Learner.update = update
        for parallel in ("ddp", "fsdp"):
            options = (f"system.parallel={parallel}", "system.precision=bfloat16", "optimiser.steps=2")
            train(folder / "depthdirector", folder / f"bfloat16-{parallel}", config_of("depthdirector", *options))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
