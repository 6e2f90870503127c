"""`moabsim`, and `python -m moabsim`."""

import sys


def run() -> None:
    try:
        from moabsim.cli.main import main  # in here, since Ctrl-C may come while the imports load

        main(prog_name="moabsim")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
