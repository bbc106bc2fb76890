"""From triples to a graph of facts, and from the graph to files."""

from hfre.graph.facts import Entity, Evidence, Fact
from hfre.graph.graph import Graph

__all__ = ["Entity", "Evidence", "Fact", "Graph"]
