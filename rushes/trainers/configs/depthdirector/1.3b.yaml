# DepthDirector's variant on Wan2.1-T2V-1.3B, for eight A100s or H100s. That base was pretrained at 832x480:
# build the dataset at that size, and run `rushes encode --model wan2.1-1.3b` first.
model:
  base: wan2.1-1.3b
  lora_rank: 32
data:
  frames: 81
  batch_size: 8
optimiser:
  steps: 10000
  learning_rate: 1.0e-4
system:
  parallel: ddp
  activation_checkpointing: true
  compile: true
