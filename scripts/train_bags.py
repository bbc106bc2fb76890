"""`hfre train bags` as a script, for `accelerate launch scripts/train_bags.py --train FILE --out DIR`."""

import sys

from hfre.cli import main

if __name__ == "__main__":
    main(["train", "bags", *sys.argv[1:]])
