"""The factor graph of Riedel et al. (2010): a relation for each pair, and a switch for each of its mentions."""
