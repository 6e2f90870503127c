"""`python -m moabsim`."""

from moabsim.cli.main import main

if __name__ == "__main__":
    main(prog_name="moabsim")
