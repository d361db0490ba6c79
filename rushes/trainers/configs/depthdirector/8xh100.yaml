# DepthDirector as published, for eight H100s of 80 GB. Run `rushes encode` first.
model:
  base: wan2.2-5b
  lora_rank: 32
data:
  frames: 81
  batch_size: 8
optimiser:
  steps: 10000  # The authors' ten epochs, of 8,000 videos.
  learning_rate: 1.0e-4
system:
  parallel: ddp
  activation_checkpointing: true
  compile: true
