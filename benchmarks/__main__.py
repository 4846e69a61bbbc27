"""Time every stage beside its peer, in one run, and print Markdown tables."""

import argparse
import os
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Inputs
from texsel.db import session

GROUPS = "synthesis responses sparse_coding training statistics commands growth large_lab sizes"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds uiuc, uiuc_640x480, imagenet_sample and caltech101"
    )
    parser.add_argument("--judge", type=Path, help='defines Judge(original)(image)["score"]')
    parser.add_argument("--cpp", type=Path, help="Vacher and Briand's portilla_simoncelli")
    parser.add_argument("--mysql", help="the URL of a new database, which is left behind")
    parser.add_argument("--images", type=int, default=25, help="in the larger sets of 'sizes'")
    parser.add_argument("--only", nargs="+", choices=GROUPS.split(), default=GROUPS.split())
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for group in options.only:
        print(f"\n## {group}\n\n| What | Time | Beside | Time | Ratio | Note |\n{'|---' * 6}|")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TEXSEL_LAB"] = f"{scratch}/lab"
            paths = options.data.resolve(), Path(scratch), options.judge, options.cpp
            inputs = Inputs(*paths, options.mysql, options.images)
            for line in import_module(f"benchmarks.{group}").rows(inputs):
                print(line, flush=True)
            session.close()


if __name__ == "__main__":
    main()
