"""From the files that a field crew delivers to layers and labels on one grid."""
