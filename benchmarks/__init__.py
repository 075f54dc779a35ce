"""Speed and memory, as ratios within one run. Run them on an idle machine: `make bench`."""
