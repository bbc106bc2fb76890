"""Precision-recall charts."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from hfre.errors import InputError
from hfre.files import PathLike, whole_file
from hfre.metrics.held_out import Ranking


def plot_curves(curves: Mapping[str, Ranking], path: PathLike, overwrite: bool = False) -> None:
    """One chart with a curve for each run. The suffix of `path` picks the image format."""
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    formats = figure.canvas.get_supported_filetypes()
    if Path(path).suffix[1:].lower() not in formats:
        raise InputError(f"{path} does not name an image format. End it in .png, .svg or .pdf.")
    axes = figure.subplots()
    lines = [axes.plot(ranking.recall, ranking.precision)[0] for ranking in curves.values()]
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    legend = axes.legend(lines, [f"{name} (AUC {ranking.auc:.3f})" for name, ranking in curves.items()])
    for label in legend.get_texts():
        label.set_parse_math(False)  # a run's name is text, whatever dollar signs it holds
    with whole_file(path, overwrite) as scratch:
        figure.savefig(scratch, dpi=150)
