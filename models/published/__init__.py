"""The scorers of Levitan, Mishra and Bangalore, and of Grzybowska and Ziółko, behind one interface."""
