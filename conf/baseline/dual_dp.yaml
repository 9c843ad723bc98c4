gamma: 0.55 # grey-level compression of the strip
ceiling: 0.5 # where it saturates, as a share of the adventitia's brightness
sigma_mm: 0.07 # of the Gaussian derivative
smoothing_mm: 0.3 # along the wall
thinnest_mm: 0.32
thickest_mm: 2.6
depth_penalty: 0.05 # for moving the wall's middle by a row
thickness_penalty: 0.1 # for changing its thickness by a row
