"""`python -m csloss`, which is also how `torchrun -m csloss` starts."""

from csloss.cli import main

main()
