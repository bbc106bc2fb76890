"""Every speed and memory benchmark, each in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = ("startup", "extract", "fewshot", "bags", "factor_graph", "readers", "align", "graph")

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
