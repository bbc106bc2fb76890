"""Train a bag model with `transformers.Trainer`, for those who have callbacks or a set-up built around it.

    python examples/train_with_trainer.py train.jsonl --out model

`hfre train bags` is faster, chooses the threshold, and also runs the stages of `dcre` and `adversarial`.
"""

import argparse

import torch
from transformers import Trainer, TrainingArguments, set_seed

import hfre
from hfre.data.bags.splits import BagSplits
from hfre.files import require_writable
from hfre.models import BagRelationModel

parser = argparse.ArgumentParser(description="Train a bag model with transformers.Trainer.")
parser.add_argument("train", help="labelled data, in any format that hfre reads")
parser.add_argument("--out", required=True)
parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="a Hub encoder, or pcnn")
parser.add_argument("--epochs", type=float, default=3)
parser.add_argument("--learning-rate", type=float, default=1e-4)
options = parser.parse_args()
require_writable(options.out, overwrite=False, is_folder=True)

set_seed(0)
splits = BagSplits.read(options.train)  # a tenth of the pairs become `splits.dev`
texts = [instance.text for instance in splits.train.instances]  # the vocabulary of a word-level encoder
model = BagRelationModel.from_encoder(options.encoder, splits.train.relations, texts=texts, head="att")

arguments = TrainingArguments(
    options.out,
    num_train_epochs=options.epochs,
    learning_rate=options.learning_rate,
    per_device_train_batch_size=16,  # bags
    remove_unused_columns=False,  # the collator reads a bag's `instances`, which `forward` does not take
    dataloader_pin_memory=torch.cuda.is_available(),
    save_strategy="no",
)
if arguments.n_gpu > 1:
    # DataParallel would cut the batch's flat sentences and its bags at different places.
    parser.error("for several GPUs, start this with `accelerate launch`")
trainer = Trainer(model, arguments, data_collator=model.collator, train_dataset=splits.train)
trainer.train()

scores = hfre.evaluate(model, splits.dev)
model.config.training = {"data": splits.summary(), "dev": scores}  # for the model card
model.save_pretrained(options.out)
print(scores)
