"""Few-shot training and evaluation against the papers' practice, on the same encoder."""

import torch

import hfre
from benchmarks.baseline import Baseline
from benchmarks.measure import data_folder, report, seconds
from hfre.data.episodes.pool import Pool
from hfre.models import FewShotTripleModel
from hfre.training.fewshot.recipe import FewShotRecipe
from hfre.training.fewshot.settings import FewShotSettings
from hfre.training.loop import train


def texts_of(pool, episode):
    *support, queries = ([pool.examples[at].record.text for at in rows] for rows in (*episode.support, episode.queries))
    return support, queries


def main():
    pool, encoder = Pool.read(data_folder() / "fewrel/val_wiki.json"), FewShotSettings().encoder
    baseline, episode = Baseline(encoder), texts_of(pool, next(pool.episodes(1, 5, 5)))
    slow = 5 / seconds(lambda: baseline.learn(*episode))
    for method in ("mpe", "span"):
        settings = FewShotSettings(method=method, steps=100 if torch.cuda.is_available() else 20, rounds=1)
        model = FewShotTripleModel.from_encoder(encoder, **settings.model_options())
        recipe = FewShotRecipe(model, pool, None, settings)
        elapsed = seconds(lambda recipe=recipe, settings=settings: train(recipe, settings, {}), repeats=1)
        fast = settings.steps * settings.ways * (settings.shots + 1) / elapsed
        report(f"Training {method}, supervised queries/s", baseline=slow, hfre=fast, times=fast / slow)
    for size in (5, 10):
        episode = texts_of(pool, next(pool.episodes(1, size, size)))
        slow = 3000 * seconds(lambda episode=episode: baseline.predict(*episode))  # every episode costs it the same
        fast = seconds(lambda size=size: hfre.evaluate(model, pool, ways=size, shots=size), repeats=1)
        report(
            f"Evaluating span, 3,000 {size}-way {size}-shot episodes, s", baseline=slow, hfre=fast, times=slow / fast
        )


if __name__ == "__main__":
    main()
