# ViDS as published, for eight A100s of 40 or 80 GB. Run `rushes encode` first.
model:
  base: wan2.1-1.3b
data:
  frames: 49
  batch_size: 8
optimiser:
  steps: 100000
  learning_rate: 8.0e-5
  later_from_step: 50000
  later_learning_rate: 2.0e-5
system:
  parallel: fsdp
  activation_checkpointing: true
  compile: true
