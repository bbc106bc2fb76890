from typing import Any, Literal, get_args

from hfre.errors import InputError
from hfre.models.pairs import PairConfig
from hfre.records import NA

Supervision = Literal["distant", "joint", "at-least-once"]
SUPERVISIONS: tuple[Supervision, ...] = get_args(Supervision)


class FactorGraphConfig(PairConfig):
    """`id2label` names the relations, NA among them.

    Attributes:
        supervision: Which states training prefers. Under `distant`, every mention of a related pair is active.
        feature_count: How many feature hashes have weights.
        sweeps: How often a chain visits each mention of its bag.
        margin: The lead that SampleRank asks of the better state, for each point of truth. The paper's is 0.
        seed: Every bag's chain at inference starts from it, so no bag depends on its batch.
    """

    model_type = "hfre-factor-graph"

    supervision: str = "at-least-once"
    feature_count: int = 1
    sweeps: int = 5
    margin: float = 1.0
    seed: int = 0

    def __post_init__(self, **kwargs: Any) -> None:
        if self.supervision not in SUPERVISIONS:
            raise InputError(f"Unknown supervision {self.supervision!r}. Choose from {', '.join(SUPERVISIONS)}.")
        self.id2label: dict[int, str] = self.id2label or {0: NA, 1: "related"}
        super().__post_init__(**kwargs)
        if NA not in self.id2label.values():
            raise InputError(f"A factor graph needs {NA} among its labels.")
        self.label2id = {name: index for index, name in self.id2label.items()}
