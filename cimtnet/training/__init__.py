"""Training with Lightning, configured by Hydra."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import asks the network for a newer version
