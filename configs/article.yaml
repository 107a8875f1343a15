# The fraud article's recipe: plainly standardised inputs, one network, Glorot initialisation,
# dropout 0.2, Adam, batches of 50, 2 epochs. As it stands it runs on simulated transactions.
# For the article's card data, add:
#   --data.path creditcard.csv --data.target Class --data.cost_fn Amount
seed_everything: 0
model:
  loss: cost
  recipe: article
  hidden: [50, 25, 15]
data:
  target: fraud
  cost_fn: amount
  cost_fp: 3
  cost_tp: 3
  cost_tn: 0
  val_size: 0
  test_size: 0.2
trainer:
  max_epochs: 2
