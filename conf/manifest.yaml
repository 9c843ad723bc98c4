out: manifest.csv
