"""Everything on disk: paths, config, the lock, the commit routine and the files it writes."""
