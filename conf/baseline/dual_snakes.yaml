adventitia_scale_mm: 0.4 # sigma of the first-order Gaussian filter
gamma: 0.5 # grey-level compression of the strip
smoothing_mm: 0.8 # along the wall
shortest_wavelength_mm: 0.4
scales: 2
noise: 0.05 # amplitudes below this count for little
li_start_mm: 1.6 # above the adventitia
ma_start_mm: 0.0
thinnest_mm: 0.3
coupling: 0.05 # pulls each column towards the median thickness
# The published alpha, beta and gamma.
li: [0.1, -0.5, 0.35]
ma: [0.5, 0.5, -0.25]
