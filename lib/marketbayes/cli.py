"""The `marketbayes` command."""

import argparse
import sys
import time
from collections.abc import Sequence

from marketbayes.errors import DataError, SetupError
from marketbayes.inference import stan
from marketbayes.setup import toolchain


def setup(data_optional: bool) -> None:
    """Fetch the data, find or install CmdStan, and compile the Stan programs and the choice sampler."""
    from marketbayes.datasets import files
    from marketbayes.doctor import choice_fit

    missing = 0
    for name in files.registry():
        try:
            print(f"Data: {files.fetch(name)}", flush=True)
        except SetupError as error:
            missing += 1
            print(f"Data: {error}", flush=True)
    try:
        _compile_all()
    except SetupError:
        if toolchain.is_installed():
            raise
        print("No working CmdStan and compiler found. Installing them from conda-forge (210 MB).", flush=True)
        toolchain.install()
        _compile_all()
    print("The choice sampler (about half a minute the first time) ... ", end="", flush=True)
    print(choice_fit(), flush=True)
    if missing and not data_optional:
        raise SetupError("Stan is ready, but the data named above are missing. Their chapters will use stand-ins.")
    print("Ready, with simulated stand-ins for the missing data." if missing else "Ready.")


def _compile_all() -> None:
    print(f"Using the CmdStan in {toolchain.find()}", flush=True)
    names = stan.programs()
    for number, name in enumerate(names, 1):
        print(f"[{number}/{len(names)}] {name}.stan (about a minute the first time) ... ", end="", flush=True)
        start = time.monotonic()
        try:
            stan.model(name)
        except (RuntimeError, OSError) as error:  # Also a CmdStan that is too old for cmdstanpy.
            print("failed")
            raise SetupError(str(error)) from error
        print(f"{time.monotonic() - start:.0f} s", flush=True)


def workshop(folder: str, solutions: bool) -> None:
    """Write the course's notebooks to a folder. Edited ones are never overwritten."""
    from marketbayes.workshop import write

    try:
        written = write(folder, solutions)
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
    for path in (path for path, fresh in written.items() if not fresh):
        print(f"Kept {path.name}, which has been edited or run. Rename it to get a fresh copy.")
    print(f'Wrote {sum(written.values())} notebooks. Open them with: jupyter lab "{folder}"')


def doctor() -> None:
    """Check that this machine can run the workshop, and say how to fix what it cannot."""
    from marketbayes.doctor import checks

    failed = 0
    for name, passed, finding in checks():
        failed += not passed
        print(f"{'ok  ' if passed else 'FAIL'} {name}: {finding}", flush=True)
    if failed:
        raise SetupError(f"{failed} of the checks failed.")
    print("Ready for the workshop.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="marketbayes", description="Tools for Bayesian Marketing Analytics.")
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for run in setup, workshop, doctor:
        parsers[run.__name__] = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        parsers[run.__name__].set_defaults(run=run)
    parsers["setup"].add_argument("--data-optional", action="store_true", help="succeed even without the data")
    parsers["workshop"].add_argument("folder", metavar="DIR")
    parsers["workshop"].add_argument("--solutions", action="store_true", help="write the instructor's set")
    options = vars(parser.parse_args(arguments))
    try:
        options.pop("run")(**options)
    except KeyboardInterrupt:
        print("\nInterrupted. Run the command again to carry on.", file=sys.stderr)
        return 130
    except (SetupError, DataError, OSError) as error:
        print(f"marketbayes: {error}", file=sys.stderr)
        return 1
    return 0
