"""Networks as functions from array to array: building, running and exporting them."""
