"""Finding wrong labels with a bag model or a factor graph."""

from hfre.extraction.audit.result import Audit
from hfre.extraction.audit.scoring import audit

__all__ = ["Audit", "audit"]
