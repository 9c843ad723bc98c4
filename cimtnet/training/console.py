"""Letting a training speak."""

import logging
import sys


def log_to_console() -> None:
    log = logging.getLogger("cimtnet")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stdout)], False
    log.setLevel(logging.INFO)
    logging.getLogger("fontTools").setLevel(logging.WARNING)  # it tells of every glyph in the report's figures
    logging.getLogger("hydra.utils").setLevel(logging.CRITICAL)  # it also logs the errors that we report
