# The CSV logger alone, which train.yaml gives every fold.
{}
