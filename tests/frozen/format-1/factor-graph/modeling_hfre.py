from hfre.models import FactorGraphConfig, FactorGraphModel  # noqa: F401
