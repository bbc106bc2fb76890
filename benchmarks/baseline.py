"""The few-shot papers' practice: fp32, every sentence padded to 128 pieces, the support encoded in every episode.

It runs the encoder and a prototype classifier only, so a real tagger would be slower still.
"""

import torch
from torch.nn import functional as F

from hfre.nn.backbone import load_backbone, load_tokenizer
from hfre.nn.devices import pick_device


class Baseline:
    def __init__(self, encoder):
        self.backbone, self.tokenizer = load_backbone(encoder).to(pick_device()), load_tokenizer(encoder)
        self.optimizer = torch.optim.AdamW(self.backbone.parameters(), 1e-5)

    def logits(self, support, queries):
        """`support` holds a list of texts for each relation."""
        texts = [text for texts in support for text in texts] + queries
        batch = self.tokenizer(texts, padding="max_length", max_length=128, truncation=True, return_tensors="pt")
        states = self.backbone(**batch.to(self.backbone.device))[0][:, 0]
        prototypes = states[: -len(queries)].view(len(support), -1, states.shape[-1]).mean(1)
        return -torch.cdist(states[-len(queries) :], prototypes)

    def learn(self, support, queries):
        self.backbone.train()
        loss = F.cross_entropy(self.logits(support, queries), torch.arange(len(queries), device=self.backbone.device))
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    @torch.no_grad()
    def predict(self, support, queries):
        self.backbone.eval()
        return self.logits(support, queries).argmax(1).tolist()
