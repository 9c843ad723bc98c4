"""Where scans, their scales and their tracings come from: folders, manifests, data sets, reviews and phantoms."""
