import torch

from hfre.models import FewShotTripleModel

METHODS = ["span", "mpe"]
QUICK = {"steps": 4, "rounds": 2, "ways": 3, "shots": 2}


def tiny_fewshot(method, tiny_encoder, **options):
    """In eval mode, with no weight left at zero, so that every part shows in the scores."""
    torch.manual_seed(1)
    model = FewShotTripleModel.from_encoder(tiny_encoder, method=method, match_size=8, **options)
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.05 * torch.randn_like(weight))
    return model.eval()
