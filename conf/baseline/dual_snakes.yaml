adventitia_scale_mm: 0.4 # sigma of the first-order Gaussian filter
gamma: 0.7 # grey-level compression of the strip
ceiling: 2.0 # where it saturates, as a share of the adventitia's brightness
smoothing_mm: 1.4 # along the wall
shortest_wavelength_mm: 0.2
scales: 2
noise: 0.15 # amplitudes below this count for little
gain: 2 # of the image force; the higher, the earlier a line stops a snake
li_start_mm: 1.6 # above the adventitia
ma_start_mm: 0.08
thinnest_mm: 0.3
coupling: 0.02 # pulls each column towards the median thickness
# The published alpha, beta and gamma.
li: [0.1, -0.5, 0.35]
ma: [0.5, 0.5, -0.25]
