height_mm: 2.8 # searched above the adventitia
gamma: 0.7 # grey-level compression of the strip
ceiling: 0.5 # where it saturates, as a share of the adventitia's brightness
sigma_mm: 0.05 # of the gradient that attracts the snake
point_spacing_mm: 1.0
lumen_threshold: 0.5 # for the first LI, between the lumen (0) and the intima (1)
thinnest_mm: 0.32
# The published weights.
continuity: 0.6
curvature: 0.4
image: 2.0
