"""`hfre train fewshot` as a script, for `accelerate launch scripts/train_fewshot.py --train FILE --out DIR`."""

import sys

from hfre.cli import main

if __name__ == "__main__":
    main(["train", "fewshot", *sys.argv[1:]])
