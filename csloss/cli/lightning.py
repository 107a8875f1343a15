"""`csloss lightning`: Lightning's own command line, on our network and data module."""

from csloss.errors import require_choice

COMMANDS = ("fit", "validate", "test", "predict")
USAGE = """\
usage: csloss lightning {fit,validate,test,predict} [--config FILE] [options]

  fit       Train, and print the checkpoint's path. --ckpt_path resumes a fit.
  validate  Measure a checkpoint on its validation rows.
  test      Measure a checkpoint on its test rows, or on --data.test_path.
  predict   Decide the rows of --data.predict_path, and write them to --out.

Options are --model.*, --data.* and --trainer.*; `csloss lightning fit --help` lists them."""


def run(args: list[str]) -> None:
    if args[:1] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    require_choice("the word after `csloss lightning`", args[0], COMMANDS)
    from csloss.training.command_line import run_command

    run_command(args)
