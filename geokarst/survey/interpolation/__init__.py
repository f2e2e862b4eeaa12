"""Put stations on a grid: in the cells of their lattice, or by interpolation."""
