"""The same as `cimtnet predict`."""

import sys

from cimtnet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
