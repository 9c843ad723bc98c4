"""The same as `cimtnet train`."""

import sys

from cimtnet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
