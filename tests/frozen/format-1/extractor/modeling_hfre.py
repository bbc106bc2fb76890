from hfre.models import FewShotTripleConfig, FewShotTripleModel  # noqa: F401
