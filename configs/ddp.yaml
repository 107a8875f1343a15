# Two processes on one machine: two GPUs where there is CUDA, else the CPU.
# As it stands it runs on simulated transactions; give a Parquet folder as --data.path.
# On two nodes, run this on each, with --node-rank 0 and 1:
#   torchrun --nnodes 2 --node-rank 0 --nproc-per-node 2 --master-addr HOST --master-port 29500 \
#     -m csloss lightning fit --config configs/ddp.yaml --trainer.num_nodes 2
seed_everything: 0
model:
  loss: bce
data:
  target: fraud
  cost_fn: amount
  cost_fp: 3
  cost_tp: 3
trainer:
  strategy: ddp
  devices: 2
  num_nodes: 1
