"""A model on its ranks, with its optimiser."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from rushes.schemas.train_config import TrainConfig
from rushes.trainers.models.base import VideoModel
from rushes.trainers.training.objective import Example, draw, losses
from rushes.trainers.training.world import World

MOMENTS = ("exp_avg", "exp_avg_sq")


class Learner:
    def __init__(self, model: VideoModel, config: TrainConfig, world: World) -> None:
        self.model, self.config, self.world = model.train(), config, world
        if config.system.activation_checkpointing:
            model.transformer.enable_gradient_checkpointing()
        if config.system.compile:
            model.compile_blocks()
        self.is_sharded = world.size > 1 and config.system.parallel == "fsdp"
        self._spread = _sharded(model, world) if self.is_sharded else _replicated(model, world)
        self.weights = model.trained()
        self.optimiser = torch.optim.AdamW(
            self.weights.values(), weight_decay=config.optimiser.weight_decay, fused=True
        )
        self.updates = 0
        for weights in self.weights.values():  # Now, and not at the first update, so that a checkpoint can fill them.
            moments = {name: torch.zeros_like(weights) for name in MOMENTS}
            self.optimiser.state[weights] = {"step": torch.zeros((), device=world.device), **moments}

    def accumulate(self, examples: Sequence[Example], step: int) -> Tensor:
        """Leaves the gradients of the global batch's mean loss, and returns this rank's."""
        size, first_place = self.config.system.micro_batch, self.world.rank * len(examples)
        total = torch.zeros((), device=self.world.device)
        for start in range(0, len(examples), size):
            some = examples[start : start + size]
            places = enumerate(some, first_place + start)
            draws = [draw(self.model, one.latents, self.config.flow, step, place) for place, one in places]
            defers = isinstance(self._spread, DistributedDataParallel) and start + size < len(examples)
            with self._spread.no_sync() if defers else nullcontext():
                loss = losses(self._spread, some, draws).sum() / len(examples)
                loss.backward()
            total += loss.detach()
        return total

    def update(self, step: int) -> float:
        """Returns the gradient's norm before clipping. If that is not finite, nothing changes."""
        options = self.config.optimiser
        norm: Any = nn.utils.get_total_norm([one.grad for one in self.weights.values() if one.grad is not None])
        whole = norm.full_tensor() if self.is_sharded else norm
        if whole.isfinite():
            if options.max_gradient_norm is not None and whole > options.max_gradient_norm:
                nn.utils.clip_grads_with_norm_(self.weights.values(), options.max_gradient_norm, whole)
            self.optimiser.param_groups[0]["lr"] = options.rate_at(step)
            self.optimiser.step()
            self.updates += 1
        self.optimiser.zero_grad()
        return float(whole)

    def tensors(self) -> dict[str, Tensor]:
        """All that training changes; DTensors, if sharded. Writing to them restores it."""
        found: dict[str, Any] = dict(self.weights)
        for name, weights in self.weights.items():
            found |= {f"{moment}/{name}": self.optimiser.state[weights][moment] for moment in MOMENTS}
        return {name: values.detach() for name, values in found.items()}

    def restore_updates(self, updates: int) -> None:
        self.updates = updates
        for state in self.optimiser.state.values():
            state["step"].fill_(updates)


def _replicated(model: VideoModel, world: World) -> Any:
    model.to(world.device)
    if world.size == 1:
        return model
    torch._dynamo.config.optimize_ddp = False  # It splits a whole model's graph. Blocks are compiled one by one.
    # Every rank has loaded the same weights, and the only buffers are constants.
    return DistributedDataParallel(
        model, init_sync=False, forward_sync_buffers=False, gradient_as_bucket_view=True, bucket_cap_mb=100
    )


def _sharded(model: VideoModel, world: World) -> Any:
    """FSDP2. Autocast lowers the precision, as under DDP: FSDP's own policy would round timesteps and positions too."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(world.device.type, (world.size,))
    for module in (*model.transformer.blocks, model):
        fully_shard(module, mesh=mesh, reshard_after_forward=True)
    return model
