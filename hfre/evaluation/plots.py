"""Precision-recall charts."""

from collections.abc import Mapping

from hfre.errors import require_extra
from hfre.files import PathLike, require_suffix, require_writable, whole_file
from hfre.metrics.held_out import Ranking


def check_plot(path: PathLike, overwrite: bool) -> None:
    """Raise now, before any scoring, if the chart could not be written."""
    require_extra("plot", "A chart", "matplotlib")
    from matplotlib.backend_bases import FigureCanvasBase

    require_suffix(path, [f".{name}" for name in FigureCanvasBase.get_supported_filetypes()])
    require_writable(path, overwrite)


def plot_curves(curves: Mapping[str, Ranking], path: PathLike, overwrite: bool = False) -> None:
    """One chart with a curve for each run. The suffix of `path` picks the image format."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(ranking.recall, ranking.precision)[0] for ranking in curves.values()]
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    legend = axes.legend(lines, [f"{name} (AUC {ranking.auc:.3f})" for name, ranking in curves.items()])
    for label in legend.get_texts():
        label.set_parse_math(False)  # a run's name is text, whatever dollar signs it holds
    with whole_file(path, overwrite) as scratch:
        figure.savefig(scratch, dpi=150)
