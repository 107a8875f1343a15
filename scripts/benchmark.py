"""The source of the manual's figures. Run it on an idle machine, with the `benchmark` extra.

    python scripts/benchmark.py                      # speed, on simulated tables
    python scripts/benchmark.py --data DATA speed savings trust scale history own_model sign_off

DATA is a folder of the real tables that docs/benchmarks.md lists, as Parquet.
"""

import argparse
import subprocess
import sys
import warnings
from pathlib import Path

from benchmarks import (
    history,
    own_model,
    production,
    savings,
    scale,
    sign_off,
    speed,
    tables,
    trust,
)
from benchmarks.timing import duration, markdown
from matplotlib.figure import Figure

from csloss.training.fitting import accelerator

ALONE = ("loss", "metrics", "start_up")
ON_EACH_TABLE = ("network", "wrappers", "metacost", "train", "decide", "commands")
ON_THE_LARGE_TABLE = ("article", "reading")
RACES = (*ALONE, *ON_EACH_TABLE, *ON_THE_LARGE_TABLE)
SAVINGS = ("headline", "policies", "networks", "study")
TRUST = ("coverage", "false_verdicts", "verdicts", "alarms")
HISTORY = ("history_money", "history_speed", "history_scale")
OWN_MODEL = ("loss_against_torch", "score_column", "objectives")
SIGN_OFF = ("directions", "budget")
GROUPS = {"speed": RACES, "savings": SAVINGS, "trust": TRUST, "scale": ("scale",)}
GROUPS |= {"history": HISTORY, "own_model": OWN_MODEL, "sign_off": SIGN_OFF}
GROUPS |= {"production": ("production",)}


def races(parts, data, device):
    large = tables.real(data, "creditcard") if data else tables.simulated("large", 300_000)
    small, wide = tables.simulated("small", 3_000, 3), tables.wide()
    # Imports and first calls are timed as start-up, not again in the first race.
    small.train(device=device, folds=2)
    for part in (part for part in RACES if part in parts):
        sizes = [small, large, wide] if part in ON_EACH_TABLE else [large]
        for arguments in [()] if part in ALONE else [(table,) for table in sizes]:
            for found in getattr(speed, part)(*arguments, device):
                everyone = ", ".join(f"{e.name} {shown(e)}" for e in (found.ours, *found.peers))
                print(f"{found.job}, {found.table}: {everyone}", file=sys.stderr)
                yield found


def shown(entry):
    saved = "" if entry.savings is None else f" ({entry.savings:.3f})"
    return duration(entry.seconds) + saved


def speed_table(found):
    rows = [
        [r.job, r.table, shown(r.ours), r.rival.name, shown(r.rival), f"{r.ratio:.1f}x"]
        for r in found
    ]
    return markdown(["job", "input", "csloss (savings)", "peer", "peer (savings)", "ratio"], rows)


def speed_plot(found, path):
    figure = Figure((9, 1 + 0.22 * len(found)), layout="constrained")
    ax, places = figure.add_subplot(), range(len(found))
    colours = ["#1f6fb2" if r.ratio >= 2 else "#e08a1e" for r in found]
    ax.barh(places, [r.ratio - 1 for r in found], left=1, color=colours)
    labels = [", ".join(filter(None, [r.job, r.table])) + f" / {r.rival.name}" for r in found]
    labels = [label.replace("`", "") for label in labels]
    ax.set_yticks(places, labels, fontsize=8)
    ax.axvline(2, color="black", lw=1)
    ax.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(found), -1))
    ax.xaxis.set_major_formatter("{x:g}x")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known = [*GROUPS, *RACES, *SAVINGS, *TRUST, *HISTORY, *OWN_MODEL, *SIGN_OFF]
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--data", type=Path, help="the folder of real tables")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--draws", type=int, default=200, help="simulated tables, for trust")
    parser.add_argument("--model", default="blend", help="the policy's family, for trust")
    parser.add_argument("--autogluon", help="a Python that has it, to race it too")
    parser.add_argument("--plot", type=Path, default=Path("benchmark.png"))
    options = parser.parse_args()
    usual = [] if options.autogluon else ["speed"]
    parts = {part for name in options.parts or usual for part in GROUPS.get(name, [name])}
    if parts - set(known):
        parser.error(f"the parts are {', '.join(known)}")
    if (options.autogluon or parts & {*SAVINGS, *OWN_MODEL[1:], *SIGN_OFF}) and not options.data:
        parser.error("savings are measured on the real tables; give --data")
    warnings.simplefilter("ignore")
    if accelerator(options.device) == "cuda":  # A GPU's results are checked before it is timed.
        tests = Path(__file__).parents[1] / "tests"
        subprocess.run([sys.executable, "-m", "pytest", *tests.rglob("test_cuda.py")], check=True)
    if parts & set(RACES):
        found = list(races(parts, options.data, options.device))
        print(speed_table(found), end="\n\n", flush=True)
        speed_plot(found, options.plot)
    for part in (part for part in SAVINGS if part in parts):
        print(getattr(savings, part)(options.data, options.device), end="\n\n", flush=True)
    if options.autogluon:
        found = savings.against_autogluon(options.data, options.device, options.autogluon)
        print(found, end="\n\n", flush=True)
    for part in (part for part in TRUST if part in parts):
        print(getattr(trust, part)(options.draws, options.model), end="\n\n", flush=True)
    for part in (part for part in HISTORY if part in parts):
        print(getattr(history, part)(options.data), end="\n\n", flush=True)
    for part in (part for part in OWN_MODEL if part in parts):
        print(getattr(own_model, part)(options.data, options.device), end="\n\n", flush=True)
    for part in (part for part in SIGN_OFF if part in parts):
        print(getattr(sign_off, part)(options.data), end="\n\n", flush=True)
    if "production" in parts:
        print(production.odd_input(), end="\n\n", flush=True)
    if "scale" in parts:
        print(scale.growth())


if __name__ == "__main__":
    main()
