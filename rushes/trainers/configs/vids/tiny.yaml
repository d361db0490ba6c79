# A tiny random Wan that trains on `rushes demo`'s shards on a CPU. It checks a set-up; its videos show nothing.
model:
  base: tiny-2.1
data:
  frames: 5
  batch_size: 2
  shrink: 8
  pad: true
optimiser:
  steps: 60
  learning_rate: 3.0e-3
system:
  precision: float32
  micro_batch: 2
  activation_checkpointing: false
output:
  checkpoint_every: 30
  sample_every: 30
sampling:
  steps: 8
