# Runs offline: with no data.path the rows are 100,000 simulated card transactions.
#   csloss lightning fit --config configs/simulated.yaml
seed_everything: 0
model:
  loss: cost # or expected, or bce: a probability, then the least expected cost
  recipe: fast
  hidden: [50, 25, 15]
  patience: 2
data:
  # path: your CSV, Excel or Parquet file, or a Parquet folder
  target: fraud
  cost_fn: amount # each cost is a number, a column or a formula
  cost_fp: 3
  cost_tp: 3
  cost_tn: 0
  val_size: 0.15
  test_size: 0.2
  seed: 0
trainer:
  max_epochs: 200 # rounds of 25 steps; validation stops the fit sooner
