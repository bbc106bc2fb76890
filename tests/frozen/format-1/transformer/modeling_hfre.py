from hfre.models import BagRelationConfig, BagRelationModel  # noqa: F401
