"""The task pool's rules: a lead plans the work once, and workers pull from it without colliding."""
