"""One rank of a torchrun job: `DATASET OUTPUT [STATE]`. Each step waits for all ranks, as DDP's does."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist

import rushes
from tests.loader_sets import contents

GLOBAL_BATCH, EPOCHS = 6, 2


def main(root, output, state=None):
    dist.init_process_group("gloo", timeout=timedelta(minutes=5))
    loader = rushes.Loader(root, frames=9, batch_size=GLOBAL_BATCH // dist.get_world_size())
    if state:
        loader.load_state_dict(json.loads(state))
    steps = []
    for epoch in range(loader.epoch, EPOCHS):
        loader.set_epoch(epoch)
        for batch in loader:
            ranks = [None] * dist.get_world_size()
            dist.all_gather_object(ranks, (batch["video"].shape, loader.state_dict(), contents(batch)))
            assert all(rank[:2] == ranks[0][:2] for rank in ranks)
            steps.append({"state": loader.state_dict(), "items": [item for rank in ranks for item in rank[2]]})
    if dist.get_rank() == 0:
        Path(output).write_text(json.dumps(steps))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
