"""`calibrate`: studies a judge on request, and exports replies for people to label."""
