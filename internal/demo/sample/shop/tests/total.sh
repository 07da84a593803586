expect 750 total 3 250
