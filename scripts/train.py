"""The same program as `csloss train`: python scripts/train.py --loss cost"""

import sys

from csloss.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
